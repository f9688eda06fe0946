import { availableMilestones, milestoneEntity } from '../collaboration/milestones.ts';
import type { Milestone } from '../collaboration/records.ts';
import { userBasic } from '../entities/accounts.ts';
import { commitAt } from '../entities/commits.ts';
import { projectUrl } from '../entities/projects.ts';
import type { Call, Json } from '../http/call.ts';
import { forbidden, refusal } from '../http/errors.ts';
import { paginate, sortBy } from '../http/paging.ts';
import type { Router } from '../http/router.ts';
import { type Instance, now } from '../model/instance.ts';
import { canCreateTag, canReadCode, requireWrite } from '../model/permissions.ts';
import type { Project, User } from '../model/types.ts';
import { createTag, PROTECTED_TAG } from '../routes/refs.ts';
import { findFeature } from './access.ts';

interface Release {
  tag: string;
  name: string;
  description: string | null;
  sha: string;
  author: User;
  createdAt: string;
  releasedAt: string;
  milestones: Milestone[];
  links: Json[];
}

/** By tag. */
const releases = (): Map<string, Release> => new Map();

async function releaseEntity({ gitlab, user }: Call, project: Project, release: Release): Promise<Json> {
  const { tag, sha, links, milestones } = release;
  const [url, encoded] = [projectUrl(gitlab, project), encodeURIComponent(tag)];
  const seesCode = canReadCode(user, project);
  const sources = (seesCode ? ['zip', 'tar.gz', 'tar.bz2', 'tar'] : []).map((format) => ({
    format,
    url: `${url}/-/archive/${tag}/${project.path}-${tag}.${format}`,
  }));
  const filter = (kind: string, state: string): string =>
    `${url}/-/${kind}?release_tag=${encoded}&scope=all&state=${state}`;
  return {
    name: release.name,
    tag_name: tag,
    description: release.description,
    created_at: release.createdAt,
    released_at: release.releasedAt,
    upcoming_release: release.releasedAt > now(),
    author: userBasic(gitlab, release.author),
    commit: seesCode ? await commitAt(gitlab, project, sha) : undefined,
    milestones:
      milestones.length > 0 ? milestones.map((milestone) => milestoneEntity(gitlab, milestone)) : undefined,
    commit_path: `/${project.fullPath}/-/commit/${sha}`,
    tag_path: `/${project.fullPath}/-/tags/${encoded}`,
    assets: { count: sources.length + links.length, sources, links },
    evidences: [],
    _links: {
      closed_issues_url: filter('issues', 'closed'),
      closed_merge_requests_url: filter('merge_requests', 'closed'),
      edit_url: `${url}/-/releases/${encoded}/edit`,
      merged_merge_requests_url: filter('merge_requests', 'merged'),
      opened_issues_url: filter('issues', 'opened'),
      opened_merge_requests_url: filter('merge_requests', 'opened'),
      self: `${url}/-/releases/${encoded}`,
    },
  };
}

function milestonesNamed(call: Call, project: Project): Milestone[] {
  const titles = call.params.list('milestones') ?? [];
  const named = availableMilestones(project).filter(({ title }) => titles.includes(title));
  const missing = titles.filter((title) => !named.some((milestone) => milestone.title === title));
  if (missing.length > 0) throw refusal(400, `Milestone(s) not found: ${missing.join(', ')}`);
  return named;
}

/** If the tag exists, `ref` is ignored without a word. */
async function createRelease(call: Call): Promise<Json> {
  const { gitlab, params } = call;
  const tag = params.filled('tag_name');
  const project = findFeature(call, 'releases');
  const author = requireWrite(call, project);
  if (!canCreateTag(author, project, tag)) throw refusal(403, PROTECTED_TAG);
  const all = project.state.of(releases);
  if (all.has(tag)) throw refusal(409, 'Release already exists');
  const milestones = milestonesNamed(call, project);
  const releasedAt = params.date('released_at')?.toISOString() ?? now();
  const links = (params.object('assets')?.objects('links') ?? []).map((link) => ({
    id: gitlab.nextId('release link'),
    name: link.required('name'),
    url: link.required('url'),
    direct_asset_url: link.required('url'),
    link_type: link.string('link_type') ?? 'other',
  }));
  if (!(await project.repository.refs()).has(`refs/tags/${tag}`)) {
    const ref = params.string('ref');
    if (!ref) throw refusal(422, 'Ref is not specified');
    await createTag(call, project, tag, ref, params.string('tag_message'));
  }
  const sha = (await project.repository.resolve(`refs/tags/${tag}`)) ?? '';
  const release = {
    tag,
    sha,
    author,
    milestones,
    links,
    releasedAt,
    createdAt: now(),
    name: params.string('name') || tag,
    description: params.string('description') ?? null,
  };
  all.set(tag, release);
  return releaseEntity(call, project, release);
}

function sorted({ params }: Call, project: Project): Release[] {
  const byCreation = params.oneOf('order_by', ['released_at', 'created_at']) === 'created_at';
  return sortBy(
    [...project.state.of(releases).values()],
    (release) => (byCreation ? release.createdAt : release.releasedAt),
    params.oneOf('sort', ['asc', 'desc']) ?? 'desc',
  );
}

function findToChange(call: Call): { project: Project; release: Release } {
  const project = findFeature(call, 'releases');
  const tag = call.params.required('tag_name');
  if (!canCreateTag(requireWrite(call, project), project, tag)) throw forbidden();
  const release = project.state.of(releases).get(tag);
  if (!release) throw refusal(404, 'Release does not exist');
  return { project, release };
}

export function releaseRoutes(api: Router, gitlab: Instance): void {
  gitlab.extraFields.tag.push((project, tag) => {
    const release = project.state.of(releases).get(tag);
    return release ? { release: { tag_name: tag, description: release.description } } : {};
  });
  // Deleting a tag takes its release with it.
  gitlab.refListeners.push(({ project, ref, after }) => {
    if (!after && ref.startsWith('refs/tags/'))
      project.state.of(releases).delete(ref.slice('refs/tags/'.length));
  });

  const base = '/projects/:id/releases';
  api.get(base, (call) => {
    const project = findFeature(call, 'releases');
    return Promise.all(
      paginate(call, sorted(call, project)).map((release) => releaseEntity(call, project, release)),
    );
  });
  api.get(`${base}/:tag_name`, (call) => {
    const project = findFeature(call, 'releases');
    if (!canReadCode(call.user, project)) throw forbidden();
    const release = project.state.of(releases).get(call.params.required('tag_name'));
    if (!release) throw refusal(404, '404 Not Found');
    return releaseEntity(call, project, release);
  });
  api.post(base, createRelease);
  api.delete(`${base}/:tag_name`, (call) => {
    const { project, release } = findToChange(call);
    project.state.of(releases).delete(call.params.required('tag_name'));
    return releaseEntity(call, project, release);
  });
  api.put(`${base}/:tag_name`, (call) => {
    const { params } = call;
    const { project, release } = findToChange(call);
    if (!['name', 'description', 'milestones', 'released_at'].some((name) => params.has(name)))
      throw refusal(400, 'params is empty');
    if (params.has('milestones')) release.milestones = milestonesNamed(call, project);
    release.releasedAt = params.date('released_at')?.toISOString() ?? release.releasedAt;
    release.name = params.string('name') ?? release.name;
    release.description = params.string('description') ?? release.description;
    return releaseEntity(call, project, release);
  });
}
