import { randomUUID } from 'node:crypto';
import { projectIdentity } from '../entities/projects.ts';
import type { Call, Json } from '../http/call.ts';
import { ApiError, forbidden, found } from '../http/errors.ts';
import { paginate } from '../http/paging.ts';
import type { Router } from '../http/router.ts';
import { now } from '../model/instance.ts';
import { requireRole, ROLE } from '../model/permissions.ts';
import type { Project } from '../model/types.ts';
import type { StandInGitLab } from '../server.ts';
import { findFeature } from './access.ts';
import { editionOf } from './edition.ts';

const SEVERITIES = ['critical', 'high', 'medium', 'low', 'unknown', 'info'] as const;

export interface VulnerabilitySpec {
  title: string;
  /** `medium` by default. */
  severity?: (typeof SEVERITIES)[number];
  state?: 'detected' | 'confirmed' | 'resolved' | 'dismissed';
  /** `sast` by default. */
  report_type?: string;
  description?: string;
  solution?: string;
  /** Such as `{file, start_line}` or `{file, dependency: {package: {name}, version}}`. */
  location?: Json;
  /** Such as `CWE-79`. */
  identifiers?: string[];
  /** For secret detection, the secret itself. */
  raw_source_code_extract?: string;
}

export type Vulnerability = VulnerabilitySpec &
  Required<Pick<VulnerabilitySpec, 'severity' | 'state' | 'report_type'>> & {
    id: number;
    uuid: string;
    createdAt: string;
  };

const vulnerabilities = (): Vulnerability[] => [];

/** Returns its id. */
export function addVulnerability(
  { instance }: StandInGitLab,
  project: string | number,
  spec: VulnerabilitySpec,
): number {
  const id = instance.nextId('vulnerability');
  found(instance.project(project), 'Project')
    .state.of(vulnerabilities)
    .push({
      severity: 'medium',
      state: 'detected',
      report_type: 'sast',
      ...spec,
      id,
      uuid: randomUUID(),
      createdAt: now(),
    });
  return id;
}

/** Without the paid code there is no such route; without the licence it is a bare 403. */
function findSecured(call: Call): Project {
  const { tier } = editionOf(call.gitlab);
  if (tier === 'community') throw new ApiError(404, { error: '404 Not Found' });
  const project = findFeature(call, 'security_and_compliance');
  requireRole(call, project, ROLE.developer);
  if (tier !== 'ultimate') throw forbidden();
  return project;
}

export const scannerOf = ({ report_type }: Vulnerability): string =>
  ({ sast: 'Semgrep', secret_detection: 'Gitleaks' })[report_type] ?? 'Gemnasium';

export const identifierType = (name: string): string => name.replace(/-.*/, '').toLowerCase();

/** The location and the solution are only in `raw_metadata`, a string of JSON. */
function vulnerabilityEntity(project: Project, item: Vulnerability): Json {
  const {
    id,
    title,
    description = null,
    severity,
    state,
    report_type,
    uuid,
    createdAt,
    identifiers = [],
    location = {},
  } = item;
  const times = { created_at: createdAt, updated_at: createdAt };
  const metadata = {
    category: report_type,
    name: title,
    description,
    severity,
    solution: item.solution,
    raw_source_code_extract: item.raw_source_code_extract,
    scanner: { id: scannerOf(item).toLowerCase(), name: scannerOf(item) },
    location,
    identifiers: identifiers.map((name) => ({ type: identifierType(name), name, value: name })),
    links: [],
    remediations: [null],
  };
  const changes = ['confirmed', 'resolved', 'dismissed'].flatMap((change) => [
    [`${change}_at`, state === change ? createdAt : null],
    [`${change}_by_id`, state === change ? project.creator.id : null],
  ]);
  return {
    id,
    title,
    description,
    state,
    severity,
    confidence: null,
    report_type,
    project: projectIdentity(project),
    finding: {
      id,
      ...times,
      severity,
      confidence: null,
      report_type,
      project_id: project.id,
      scanner_id: 1,
      primary_identifier_id: id,
      location_fingerprint: uuid.replaceAll('-', '').padEnd(40, '0'),
      uuid,
      name: title,
      metadata_version: '15.1.4',
      raw_metadata: JSON.stringify(metadata),
      vulnerability_id: id,
    },
    resolved_on_default_branch: state === 'resolved',
    project_default_branch: project.defaultBranch,
    author_id: project.creator.id,
    ...times,
    ...Object.fromEntries(changes),
  };
}

const rank = ({ severity }: Vulnerability): number => SEVERITIES.indexOf(severity);

/** The most severe come first, and among equals the newest. */
export const vulnerabilitiesOf = (project: Project): Vulnerability[] =>
  project.state.of(vulnerabilities).toSorted((a, b) => rank(a) - rank(b) || b.id - a.id);

export function vulnerabilityRoutes(api: Router): void {
  // Takes no filters.
  api.get('/projects/:id/vulnerabilities', (call) => {
    const project = findSecured(call);
    return paginate(call, vulnerabilitiesOf(project)).map((item) => vulnerabilityEntity(project, item));
  });
}
