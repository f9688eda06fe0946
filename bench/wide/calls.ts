import { type AddedPipeline, addPipeline, type JobSpec } from '../../sandbox/gitlab/delivery/setup.ts';
import { addIssue, addMergeRequest, addProject, GROUP, modulePath } from '../fixtures/projects.ts';
import { FAILURE, issueDescription, limitLine, passingTests } from '../fixtures/text.ts';
import type { Args } from '../harness/client.ts';
import { times } from '../harness/measure.ts';
import { changedFiles, type Scene } from './scene.ts';

type Pinned = { iid: number; sha: string };

/** What the reply must hold, and the call's arguments. `project` is the scene's unless given; a write sets up its own object. */
export type Row = [wanted: string, args?: (scene: Scene) => Args | Promise<Args>];

/** A large diff starts with the list of its files, not with their lines. */
export const CHANGED_FILE = 'src/baskets/module-2.ts';

const newFiles = (folder: string, count: number): Record<string, string> =>
  Object.fromEntries(times(count, (index) => [`${folder}/${index}.txt`, `Note ${index}\n`]));

const report = (s: Scene): string => passingTests(s.size.items * 20);

export const newRequest = (s: Scene, files = s.size.diffFiles): Promise<Pinned> =>
  addMergeRequest(s, s.fresh(), newFiles(s.fresh(), files));

const newProject = async (s: Scene): Promise<string> => (await addProject(s.gitlab, s.fresh())).path;

export const newPipeline = (s: Scene, status: JobSpec['status']): Promise<AddedPipeline> =>
  addPipeline(s.gitlab, s.id, { jobs: times(s.size.jobs, (index) => ({ name: `job-${index}`, status })) });

export async function newBranch(s: Scene, files: number): Promise<{ branch: string; sha: string }> {
  const branch = s.fresh();
  return { branch, sha: await s.gitlab.push(s.id, branch, newFiles(branch, files)) };
}

async function suggestion(s: Scene): Promise<Args> {
  const request = await addMergeRequest(s, s.fresh(), changedFiles(s.size.diffFiles));
  const route = `merge_requests/${request.iid}`;
  const place = { position_type: 'text', old_path: modulePath(0), new_path: modulePath(0), new_line: 3 };
  const position = { ...(await s.api('GET', route)).diff_refs, ...place };
  const body = '```suggestion\n  const limit = 200;\n```';
  const { notes } = await s.api('POST', `${route}/discussions`, { body, position });
  return { ...request, suggestions: [notes[0].suggestions[0].id] };
}

async function todos(s: Scene): Promise<Args> {
  const count = Math.min(s.size.items, 20);
  for (let index = 0; index < count; index++)
    await s.api('POST', 'issues', { title: s.fresh(), assignee_ids: [1] }, { sudo: 'alice' });
  const pending = await s.gitlab.api<{ id: number }[]>('GET', `/todos?per_page=${count}`);
  return { project: undefined, ids: pending.map(({ id }) => id) };
}

/** A merge request whose every file was also added to the target, with other content. */
export async function conflicts(s: Scene): Promise<Args> {
  const files = newFiles(s.fresh(), s.size.changes);
  const paths = Object.keys(files);
  const request = await addMergeRequest(s, s.fresh(), files);
  await s.gitlab.push(s.id, 'main', Object.fromEntries(paths.map((path) => [path, 'Another note\n'])));
  return { ...request, files: paths.map((path) => ({ path, hunks: [{ keep: 'both' }] })) };
}

async function snippet(s: Scene): Promise<Args> {
  const files = [{ file_path: 'run.txt', content: report(s) }];
  return { id: (await s.api('POST', 'snippets', { title: s.fresh(), visibility: 'private', files })).id };
}

/** Lowers a role, since wider access needs a person's approval. */
async function demotion(s: Scene): Promise<Args> {
  const username = s.fresh();
  const account = { username, name: username, email: `${username}@example.com`, reset_password: true };
  await s.api('POST', 'members', {
    user_id: (await s.gitlab.api('POST', '/users', account)).id,
    access_level: 30,
  });
  return { username, role: 'reporter' };
}

async function stricterRule(s: Scene): Promise<Args> {
  const { name } = await s.api('POST', 'protected_branches', { name: s.fresh() });
  return { branch: name, push: 'nobody' };
}

export const CALLS: Record<string, Row> = {
  whoami: [GROUP, () => ({ project: undefined })],
  list_projects: [`${GROUP}/`, () => ({ project: undefined })],
  get_project: ['storefront'],
  open_link: [
    CHANGED_FILE,
    (s) => ({ project: undefined, url: `${s.gitlab.url}/${s.path}/-/merge_requests/${s.request.iid}` }),
  ],
  lookup: ['alice', () => ({ kind: 'members' })],
  list_files: ['src/', () => ({ recursive: true })],
  read_files: [limitLine(0), (s) => ({ paths: times(Math.min(s.size.changes, 20), modulePath) })],
  search_code: ['README.md', () => ({ query: 'storefront' })],
  list_refs: ['limits'],
  list_commits: ['Raise the limits'],
  get_diff: ['limit = 500', () => ({ from: 'main', ref: 'limits' })],
  list_merge_requests: ['Raise the limits'],
  get_merge_request: [CHANGED_FILE, (s) => ({ iid: s.request.iid })],
  list_threads: ['reproduce', (s) => ({ iid: s.request.iid })],
  list_issues: ['off by a cent'],
  get_issue: ['reproduce', (s) => ({ iid: s.issue })],
  list_pipelines: ['failed'],
  get_pipeline: [FAILURE, (s) => ({ pipeline: s.pipeline.id })],
  get_job_log: [FAILURE, (s) => ({ job: s.pipeline.jobs.unit })],
  get_blame: ['Add the service', () => ({ path: 'src/index.ts' })],
  lint_ci: ['valid'],
  read_artifact: ['case-1.test.ts', (s) => ({ job: s.pipeline.jobs.unit, path: 'report.txt' })],
  list_environments: ['review-'],
  list_ci_variables: ['SETTING_'],
  list_schedules: ['Nightly'],
  list_releases: ['v1.0.0'],
  prepare_release: ['merged-0'],
  my_work: ['off by a cent', () => ({ project: undefined, user: 'root' })],
  get_attachment: ['case-1.test.ts', (s) => ({ path: s.upload })],
  read_wiki: ['page-1'],
  read_snippet: ['case-1.test.ts', snippet],
  get_access: ['main'],
  list_vulnerabilities: ['Outdated library'],
  search: ['README.md', () => ({ project: undefined, query: 'storefront' })],
  fetch: ['storefront', (s) => ({ project: undefined, id: `${s.path}/-/blob/main/README.md` })],

  create_project: ['new-', (s) => ({ project: undefined, namespace: GROUP, name: s.fresh() })],
  update_project: ['new-', async (s) => ({ project: await newProject(s), topics: [s.fresh()] })],
  archive_project: ['rchived', async (s) => ({ project: await newProject(s) })],
  delete_project: ['elet', (s) => newProject(s).then((project) => ({ project, confirm: project }))],
  create_branch: ['new-', (s) => ({ branch: s.fresh() })],
  commit_changes: [
    '/commit/',
    async (s) => ({
      branch: s.fresh(),
      base: await s.head(),
      message: 'Raise the limits',
      changes: times(s.size.changes, (index) => ({
        action: 'edit',
        path: modulePath(index),
        old: limitLine(0),
        new: '  const limit = 500;',
      })),
    }),
  ],
  replace_in_files: [
    '/commit/',
    (s) => ({
      branch: s.fresh(),
      old: limitLine(0),
      new: '  const limit = 500;',
      paths: [`src/**/module-${'?'.repeat(`${s.size.diffFiles - 1}`.length)}.ts`],
      message: 'Raise the limits',
    }),
  ],
  save_merge_request: [
    '/merge_requests/',
    async (s) => ({
      source: (await newBranch(s, s.size.diffFiles)).branch,
      title: s.fresh(),
      reviewers: ['alice'],
    }),
  ],
  review_merge_request: [
    '/merge_requests/',
    (s) => ({
      ...s.request,
      summary: s.fresh(),
      comments: times(Math.min(s.size.changes, 30), (index) => ({
        path: modulePath(index),
        line: 3,
        body: s.fresh(),
      })),
    }),
  ],
  comment: ['note_', (s) => ({ on: 'merge_request', iid: s.request.iid, body: s.fresh() })],
  resolve_conflicts: ['files_settled', conflicts],
  create_issue: [
    '/issues/',
    (s) => ({ title: s.fresh(), description: issueDescription(0), labels: ['bug'], assignees: ['bob'] }),
  ],
  update_issues: [
    'updated',
    (s) => ({
      updates: times(s.size.changes, (index) => ({ iid: index + 1, title: s.fresh(), add_labels: ['bug'] })),
    }),
  ],
  retry_pipeline: ['/pipelines/', async (s) => ({ pipeline: (await newPipeline(s, 'failed')).id })],
  approve_merge_request: ['pprove', newRequest],
  apply_suggestions: ['/merge_requests/', suggestion],
  rebase_merge_request: [
    'ebase',
    async (s) => {
      const request = await newRequest(s);
      await s.gitlab.push(s.id, 'main', newFiles(s.fresh(), 1));
      return request;
    },
  ],
  merge_merge_request: ['merged', newRequest],
  pick_commit: [
    '/commit/',
    async (s) => ({ action: 'cherry_pick', sha: (await newBranch(s, s.size.changes)).sha, branch: 'main' }),
  ],
  delete_ref: ['new-', (s) => newBranch(s, 1)],
  run_pipeline: ['/pipelines/', () => ({ ref: 'main' })],
  cancel_pipeline: ['cancel', async (s) => ({ pipeline: (await newPipeline(s, 'running')).id })],
  play_job: ['job-0', async (s) => ({ job: (await newPipeline(s, 'manual')).jobs['job-0'] })],
  save_schedule: ['created', (s) => ({ description: s.fresh(), ref: 'main', cron: '0 3 * * *' })],
  create_release: [
    '/releases/',
    async (s) => ({ tag: s.fresh(), sha: await s.head(), notes: 'Higher limits.' }),
  ],
  complete_todos: ['completed', todos],
  link_issues: ['relates', async (s) => ({ iid: s.issue, to: `${await addIssue(s, 0)}` })],
  save_label: ['new-', (s) => ({ name: s.fresh(), create: true })],
  save_milestone: ['new-', (s) => ({ title: s.fresh(), create: true })],
  attach_file: ['/uploads/', (s) => ({ name: `${s.fresh()}.txt`, content: report(s) })],
  react: ['eyes', async (s) => ({ on: 'issue', iid: await addIssue(s, 0), emoji: 'eyes' })],
  save_wiki_page: ['new-', (s) => ({ page: s.fresh(), content: issueDescription(0) })],
  save_snippet: ['/snippets/', (s) => ({ title: s.fresh(), file: 'run.txt', content: report(s) })],
  set_member: ['reporter', demotion],
  save_group: ['new-', (s) => ({ project: undefined, group: `${GROUP}/${s.fresh()}` })],
  protect_branch: ['nobody', stricterRule],
};
