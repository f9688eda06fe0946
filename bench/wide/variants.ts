import { addIssue, addMergeRequest, addProject, GROUP, modulePath } from '../fixtures/projects.ts';
import { FAILURE, limitLine } from '../fixtures/text.ts';
import type { Args } from '../harness/client.ts';
import { times } from '../harness/measure.ts';
import { CHANGED_FILE, conflicts, newBranch, newPipeline, newRequest, type Row } from './calls.ts';
import { changedFiles, type Scene } from './scene.ts';

const inGroup = { project: undefined, group: GROUP };
const today = (): string => new Date().toISOString().slice(0, 10);

const edits = (s: Scene): Args[] =>
  times(s.size.changes, (index) => ({
    action: 'edit',
    path: modulePath(index),
    old: limitLine(0),
    new: '  const limit = 500;',
  }));

async function manyProjects(s: Scene): Promise<Args> {
  const projects: string[] = [];
  // One person may fetch 60 projects an hour, and the call is made four times at each size.
  for (let count = Math.min(s.size.changes, 10); count > 0; count--)
    projects.push((await addProject(s.gitlab, s.fresh(), { 'a.txt': 'limit\n' })).path);
  return {
    project: undefined,
    projects,
    branch: 'limits',
    old: 'limit',
    new: 'bound',
    message: 'Rename',
    merge_request: {},
  };
}

async function newPush(s: Scene): Promise<Args> {
  const branch = s.fresh();
  const { iid, sha } = await addMergeRequest(s, branch, changedFiles(s.size.diffFiles));
  await s.gitlab.push(s.id, branch, { 'later.txt': 'One more.\n' });
  return { iid, since: sha };
}

async function threads(s: Scene): Promise<Args> {
  const listed = await s.api<{ id: string; notes: { system: boolean }[] }[]>(
    'GET',
    `merge_requests/${s.request.iid}/discussions`,
  );
  return {
    on: 'merge_request',
    iid: s.request.iid,
    replies: listed
      .filter(({ notes }) => !notes[0]!.system)
      .map(({ id }) => ({ thread: id, body: s.fresh() })),
  };
}

/** The arguments that send a tool down another path than its row in `CALLS`. The tool's name comes first. */
export const VARIANTS: Record<string, Row> = {
  'lookup contributors': ['alice', () => ({ kind: 'contributors' })],
  'lookup labels': ['bug', () => ({ kind: 'labels' })],
  'read_files at a branch': ['limit = 500', () => ({ ref: 'limits', paths: [modulePath(0)] })],
  'search_code by regex': ['src/baskets/', () => ({ query: 'limit = 1.. path:src/baskets', regex: true })],
  'search_code in a group': ['README.md', () => ({ ...inGroup, query: 'storefront' })],
  'list_commits of a path': ['Add the service', () => ({ path: 'README.md' })],
  'get_diff of a commit': ['limit = 500', (s) => ({ ref: s.request.sha })],
  'list_merge_requests of a group': ['Raise the limits', () => inGroup],
  'get_merge_request for a path': ['limit = 500', (s) => ({ iid: s.request.iid, path: CHANGED_FILE })],
  'get_merge_request since a commit': ['later.txt', newPush],
  'get_merge_request with conflicts': [
    'Another note',
    async (s) => ({ iid: (await conflicts(s)).iid, conflicts: true }),
  ],
  'list_issues of a group': ['off by a cent', () => inGroup],
  'get_issue with mentions and planning': [
    'reproduce',
    (s) => ({ iid: s.issue, mentions: true, planning: true }),
  ],
  'list_pipelines for a job': ['unit', () => ({ job: 'unit' })],
  'get_pipeline with every job': ['unit', (s) => ({ pipeline: s.pipeline.id, jobs: true })],
  'get_job_log searching': [FAILURE, (s) => ({ job: s.pipeline.jobs.unit, search: 'AssertionError' })],
  'get_job_log for its tail': [FAILURE, (s) => ({ job: s.pipeline.jobs.unit, tail: 50 })],
  'my_work as a stand-up': ['off by a cent', () => ({ project: undefined, user: 'root', since: today() })],
  'create_project as a fork': [
    'new-',
    async (s) => ({
      project: undefined,
      fork_of: (await addProject(s.gitlab, s.fresh(), { a: '1' })).path,
      namespace: GROUP,
      name: s.fresh(),
    }),
  ],
  'commit_changes on a branch that exists': [
    '/commit/',
    async (s) => {
      const { branch, sha } = await newBranch(s, 1);
      return { branch, base: sha, message: 'Raise the limits', changes: edits(s) };
    },
  ],
  'commit_changes with a merge request': [
    '/merge_requests/',
    async (s) => ({
      branch: s.fresh(),
      base: await s.head(),
      message: 'Raise the limits',
      changes: edits(s),
      merge_request: {},
    }),
  ],
  'replace_in_files in many projects': ['/merge_requests/', manyProjects],
  'save_merge_request to change one': [
    '/merge_requests/',
    (s) => ({ iid: s.request.iid, append: s.fresh(), add_labels: ['bug'] }),
  ],
  'comment in many threads': ['posted', threads],
  'comment on an issue': ['note_', (s) => ({ on: 'issue', iid: s.issue, body: s.fresh() })],
  'update_issues to move one': [
    'moved',
    async (s) => ({
      updates: [{ iid: await addIssue(s, 0), move_to: (await addProject(s.gitlab, s.fresh())).path }],
    }),
  ],
  'retry_pipeline for one job': [
    '/jobs/',
    async (s) => ({ job: (await newPipeline(s, 'failed')).jobs['job-0'] }),
  ],
  'merge_merge_request with squash': ['merged', async (s) => ({ ...(await newRequest(s)), squash: true })],
  'pick_commit to a new branch': [
    '/merge_requests/',
    async (s) => ({
      action: 'cherry_pick',
      sha: (await newBranch(s, s.size.changes)).sha,
      branch: s.fresh(),
      start: 'main',
      merge_request: true,
    }),
  ],
};
