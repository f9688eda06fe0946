import { randomBytes } from 'node:crypto';
import { storeUpload } from '../../sandbox/gitlab/collaboration/uploads.ts';
import type { StandInGitLab } from '../../sandbox/gitlab/server.ts';
import { addFailedPipeline } from '../fixtures/history.ts';
import { addIssue, addMergeRequest, addProject } from '../fixtures/projects.ts';
import { limitLine, longLog, remark, sourceFile } from '../fixtures/text.ts';
import type { ToolCall } from '../harness/client.ts';
import { times } from '../harness/measure.ts';

const MB = 1_000_000;
const PNG_SIGNATURE = Buffer.from('89504e470d0a1a0a', 'hex');

/** The rival's is left out where it has no such tool, or takes no request of that size. */
export interface LargeCall {
  ours: ToolCall;
  rival?: ToolCall;
}

const ofSize = (piece: string, bytes: number): string => piece.repeat(bytes / Buffer.byteLength(piece));
const hiddenLine = (bytes: number): string => ofSize('a\u202e', bytes);
const passwords = (count: number): string => '://a:Zq@b '.padEnd(45, '. ').repeat(count);
const commented = (bytes: number): string => ofSize('Text <!-- hidden --> more\n', bytes);

/** Legal calls on the largest things that GitLab or the tools allow. */
export async function largeCalls(gitlab: StandInGitLab): Promise<Record<string, LargeCall>> {
  const texts = times(50, (index) => `text/${index}.md`);
  const lines = times(50, (index) => `lines/${index}.js`);
  const fill = (paths: string[], content: string): [string, string][] =>
    paths.map((path) => [path, `${path} ${content}`]);
  const long = sourceFile(330_000);
  const files = await addProject(gitlab, 'large-files', {
    ...Object.fromEntries(fill(texts, ofSize('Größe und Gewicht der Sendung – 配送の重さ\n', 190_000))),
    ...Object.fromEntries(fill(lines, ofSize('a = "é"; ', 1.9 * MB))),
    'long.ts': long,
    'hidden.txt': hiddenLine(1.9 * MB),
    'passwords.txt': `Draft\n${passwords(200_000)}`,
  });
  const work = await addProject(gitlab, 'large-work', { 'README.md': 'Large things.\n' });
  // Just within what GitLab shows of a diff.
  const wide = ofSize(`${remark(0).repeat(5)}\n`, 100_000);
  const added = Object.fromEntries(
    fill(
      times(45, (index) => `docs/${index}.md`),
      wide,
    ),
  );
  const { iid } = await addMergeRequest(work, 'large', added);
  const pipeline = await addFailedPipeline(work, 2, longLog(20));
  const issue = await addIssue(work, 0);
  await work.api('PUT', `issues/${issue}`, { description: ofSize(`${remark(0)}\n`, MB) });
  for (let index = 0; index < 20; index++)
    await work.api('POST', `issues/${issue}/notes`, { body: ofSize(`${remark(index)}\n`, MB / 2) });
  await work.api('POST', 'wikis', { title: 'large', content: commented(5 * MB) });
  await work.api('POST', 'wikis', { title: 'edited', content: `Draft\n${commented(4.9 * MB)}` });
  await work.api('POST', 'wikis', { title: 'hidden', content: `Draft\n${hiddenLine(4.9 * MB)}` });
  const listed = await addProject(gitlab, 'large-list');
  for (let index = 0; index < 12; index++)
    await listed.api('POST', 'issues', { title: `Long ${index}`, description: commented(MB) });
  const quiet = await addIssue(work, 1);
  const image = Buffer.concat([PNG_SIGNATURE, randomBytes(3.7 * MB)]);
  const upload = String(storeUpload(gitlab.instance, gitlab.instance.project(work.id)!, 'a.png', image).url);
  const base = (await files.api('GET', 'repository/branches/main')).commit.id;

  const [project, project_id] = [work.path, work.path];
  const read = (paths: string[]): LargeCall => ({
    ours: ['read_files', { project: files.path, paths }],
    rival: ['get_file_contents', { project_id: files.path, file_path: paths[0], ref: 'main' }],
  });
  const commit = (changes: object[]): LargeCall => ({
    ours: [
      'commit_changes',
      { project: files.path, branch: 'tried', base, message: 'Try', changes, dry_run: true },
    ],
  });
  return {
    '50 files of 190 KB': read(texts),
    '50 lines of 1.9 MB': read(lines),
    'a search of 115 MB': { ours: ['search_code', { project: files.path, query: limitLine(21_000).trim() }] },
    '100 edits to 10 MB': commit(
      times(100, (index) => ({
        action: 'edit',
        path: 'long.ts',
        old: limitLine(index * 200),
        new: '  let limit;',
      })),
    ),
    'a new file of 9 MB': commit([{ action: 'create', path: 'new.ts', content: long.slice(0, 9 * MB) }]),
    'a new file of 9 MB that all but holds tokens': commit([
      { action: 'create', path: 'signs.txt', content: ofSize(`${'sk-'.repeat(20)}\n`, 9 * MB) },
    ]),
    'an edit to a file with 200,000 passwords in one line': commit([
      { action: 'edit', path: 'passwords.txt', old: 'Draft', new: 'Final' },
    ]),
    'a diff of 4.5 MB': {
      ours: ['get_diff', { project, from: 'main', ref: 'large' }],
      rival: ['get_branch_diffs', { project_id, from: 'main', to: 'large' }],
    },
    'a merge request of 4.5 MB': {
      ours: ['get_merge_request', { project, iid }],
      rival: ['get_merge_request_diffs', { project_id, merge_request_iid: `${iid}` }],
    },
    'a log of 20 MB': {
      ours: ['get_pipeline', { project, pipeline: pipeline.id }],
      rival: ['get_pipeline_job_output', { project_id, job_id: `${pipeline.jobs.unit}` }],
    },
    'an issue of 11 MB': {
      ours: ['get_issue', { project, iid: issue }],
      rival: ['list_issue_discussions', { project_id, issue_iid: `${issue}` }],
    },
    'a wiki page of 5 MB': {
      ours: ['read_wiki', { project, page: 'large' }],
      rival: ['get_wiki_page', { project_id, slug: 'large' }],
    },
    // It changes nothing, so that everyone can make it.
    'an edit to a wiki page of 5 MB': {
      ours: ['save_wiki_page', { project, page: 'edited', edits: [{ old: 'Draft', new: 'Draft' }] }],
    },
    'a wiki page with 1.2 million hidden characters in one line': {
      ours: ['read_wiki', { project, page: 'hidden' }],
      rival: ['get_wiki_page', { project_id, slug: 'hidden' }],
    },
    'an edit to that page': {
      ours: ['save_wiki_page', { project, page: 'hidden', edits: [{ old: 'Draft', new: 'Draft' }] }],
    },
    'a file with 475,000 hidden characters in one line': read(['hidden.txt']),
    'a list of 12 MB': {
      ours: ['list_issues', { project: listed.path, search: 'more' }],
      rival: ['list_issues', { project_id: listed.path, search: 'more', scope: 'all' }],
    },
    'a comment of 190,000 quick actions': {
      ours: ['comment', { project, on: 'issue', iid: quiet, body: '/a\n\n'.repeat(190_000) }],
    },
    'an upload of 3.7 MB': {
      ours: [
        'attach_file',
        { project, name: 'data.bin', base64: Buffer.alloc(3.7 * MB, 'ff00e9', 'hex').toString('base64') },
      ],
    },
    'an image of 3.7 MB': {
      ours: ['get_attachment', { project, path: upload }],
      rival: ['download_attachment', { project_id, secret: upload.split('/')[2], filename: 'a.png' }],
    },
  };
}
