import { projectIdentity } from '../entities/projects.ts';
import { randomUUID } from 'node:crypto';
import type { Call, Json } from '../http/call.ts';
import { ApiError, forbidden, found, invalidParameter } from '../http/errors.ts';
import { paginate, sortBy } from '../http/paging.ts';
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

type Vulnerability = VulnerabilitySpec &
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

const scannerOf = ({ report_type }: Vulnerability): string =>
  ({ sast: 'Semgrep', secret_detection: 'Gitleaks' })[report_type] ?? 'Gemnasium';

const identifierType = (name: string): string => name.replace(/-.*/, '').toLowerCase();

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

function findingEntity({ id, name, fullPath, namespace, defaultBranch }: Project, item: Vulnerability): Json {
  const {
    title,
    severity,
    report_type,
    uuid,
    state,
    location = {},
    identifiers = [],
    description = null,
    solution = null,
  } = item;
  const feedback = `/${fullPath}/-/vulnerability_feedback`;
  return {
    id: null,
    report_type,
    name: title,
    severity,
    scanner: { external_id: scannerOf(item).toLowerCase(), name: scannerOf(item), vendor: 'GitLab' },
    identifiers: identifiers.map((text) => ({
      external_type: identifierType(text),
      external_id: text,
      name: text,
      url: null,
    })),
    uuid,
    create_jira_issue_url: null,
    false_positive: false,
    create_vulnerability_feedback_issue_path: feedback,
    create_vulnerability_feedback_merge_request_path: feedback,
    create_vulnerability_feedback_dismissal_path: feedback,
    project: { id, name, full_path: `/${fullPath}`, full_name: `${namespace.fullName} / ${name}` },
    dismissal_feedback: null,
    issue_feedback: null,
    merge_request_feedback: null,
    description,
    links: [],
    location,
    remediations: [null],
    solution,
    evidence: null,
    request: null,
    response: null,
    evidence_source: null,
    supporting_messages: [],
    assets: [],
    details: {},
    state,
    scan: {
      type: report_type,
      status: 'success',
      start_time: item.createdAt.slice(0, 19),
      end_time: item.createdAt.slice(0, 19),
    },
    blob_path: location.file ? `/${fullPath}/-/blob/${defaultBranch}/${location.file as string}` : '',
  };
}

export function vulnerabilityRoutes(api: Router): void {
  // Takes no filters.
  api.get('/projects/:id/vulnerabilities', (call) => {
    const project = findSecured(call);
    return paginate(call, project.state.of(vulnerabilities)).map((item) =>
      vulnerabilityEntity(project, item),
    );
  });

  // What the latest scan found. The default scope, `dismissed`, means all but the dismissed.
  api.get('/projects/:id/vulnerability_findings', (call) => {
    const { params } = call;
    const project = findSecured(call);
    const all = params.oneOf('scope', ['all', 'dismissed']) === 'all';
    const [severities, types] = [params.list('severity'), params.list('report_type')];
    if (severities?.some((given) => !SEVERITIES.some((known) => known === given)))
      throw invalidParameter('severity does not have a valid value');
    const matching = project.state
      .of(vulnerabilities)
      .filter(
        ({ state, severity, report_type }) =>
          state !== 'resolved' &&
          (all || state !== 'dismissed') &&
          (severities?.includes(severity) ?? true) &&
          (types?.includes(report_type) ?? true),
      );
    return paginate(
      call,
      sortBy(matching, ({ severity }) => SEVERITIES.indexOf(severity)),
    ).map((item) => findingEntity(project, item));
  });
}
