import assert from 'node:assert/strict';
import { addMergeRequest, addProject, modulePath, serviceFiles } from '../fixtures/projects.ts';
import { limitLine, remark, sourceFile } from '../fixtures/text.ts';
import { times } from '../harness/measure.ts';
import { commitIn, type Job } from './job.ts';

const OLD = `${limitLine(4)}\n`;
const NEW = '  // Large customers have more than a page.\n  const pages = 5;\n  const limit = 104 * pages;\n';
const NEW_LINE = 4 * 15 + 5;

const modules = (count: number, edit = (text: string): string => text): Record<string, string> =>
  Object.fromEntries(times(count, (index) => [modulePath(index), edit(sourceFile(135, index))]));
const edited = (count: number): Record<string, string> => modules(count, (text) => text.replace(OLD, NEW));

export const understand: Job = {
  name: 'Understand a repository',
  async prepare(gitlab, name) {
    const { path: project } = await addProject(gitlab, name, serviceFiles(30));
    const paths = ['package.json', '.gitlab-ci.yml', 'src/index.ts'];
    return {
      shown: ['its workers', 'module-29.ts', 'one approval', 'fastify', 'npm ci', limitLine(3)],
      async ours(call) {
        await Promise.all([
          call('get_project', { project }),
          call('list_files', { project, recursive: true }),
        ]);
        await call('read_files', { project, paths });
      },
      async rival({ call }) {
        const on = { project_id: project };
        await Promise.all([
          call('get_project', on, '[description,default_branch,web_url]'),
          call(
            'get_repository_tree',
            { ...on, recursive: true, per_page: 100 },
            "(items||@)[?type=='blob'].path",
          ),
        ]);
        await Promise.all(
          ['README.md', ...paths].map((file_path) =>
            call('get_file_contents', { ...on, file_path }, 'content'),
          ),
        );
      },
    };
  },
};

export const edit: Job = {
  name: 'Edit five files and open a merge request',
  async prepare(gitlab, name) {
    const { path: project, api } = await addProject(gitlab, name, modules(5));
    const [paths, branch, title] = [times(5, modulePath), 'limits', 'Raise the limits'];
    return {
      shown: [limitLine(4), '/merge_requests/1'],
      async ours(call) {
        const base = commitIn(await call('read_files', { project, paths }));
        const changes = paths.map((path) => ({ action: 'edit', path, old: OLD, new: NEW }));
        await call('commit_changes', {
          project,
          branch,
          base,
          message: title,
          changes,
          merge_request: { title },
        });
      },
      async rival({ call, lean }) {
        const project_id = project;
        await Promise.all([
          call('create_branch', { project_id, branch, ref: 'main' }, 'name'),
          ...paths.map((file_path) => call('get_file_contents', { project_id, file_path }, 'content')),
        ]);
        const commit = { project_id, branch, commit_message: title };
        if (lean) {
          const patch = `<<<<<<< SEARCH\n${OLD}=======\n${NEW}>>>>>>> REPLACE`;
          for (const file_path of paths)
            await call(
              'update_file_patch',
              { ...commit, file_path, patch_type: 'search_replace', patch },
              'branch',
            );
        } else {
          const files = Object.entries(edited(5)).map(([file_path, content]) => ({
            action: 'update',
            file_path,
            content,
          }));
          await call('push_files', { ...commit, files });
        }
        // GitLab gives a new merge request's diff_refs as null or as nulls, and the rival fails on the second form.
        gitlab.faults.add({
          method: 'POST',
          path: /merge_requests$/,
          transform: (made) => ({ ...made, diff_refs: null }),
        });
        await call(
          'create_merge_request',
          { project_id, title, source_branch: branch, target_branch: 'main' },
          'web_url',
        );
      },
      async verify() {
        for (const [path, content] of Object.entries(edited(5)))
          assert.equal(
            await api('GET', `repository/files/${encodeURIComponent(path)}/raw?ref=${branch}`),
            content,
          );
        const request = await api('GET', 'merge_requests/1');
        assert.deepEqual([request.title, request.source_branch, request.state], [title, branch, 'opened']);
      },
    };
  },
};

interface Note {
  body: string;
  position?: { new_path: string; new_line: number };
}

export const review: Job = {
  name: 'Review a merge request',
  async prepare(gitlab, name) {
    const shop = await addProject(gitlab, name, modules(5));
    const { iid } = await addMergeRequest(shop, 'limits', edited(5));
    await shop.api('POST', `merge_requests/${iid}/discussions`, { body: remark(0) }, { sudo: 'carol' });
    const summary = 'The approach is right. Three small things before it merges.';
    const comments = times(3, (index) => ({
      path: modulePath(index),
      line: NEW_LINE,
      body: `Could this come from the settings? It differs for shop ${index}.`,
    }));
    return {
      shown: ['Large customers hit', modulePath(4), '104 * pages', remark(0)],
      async ours(call) {
        const on = { project: shop.path, iid };
        const sha = commitIn(await call('get_merge_request', on));
        await call('review_merge_request', { ...on, sha, summary, comments });
      },
      async rival({ call }) {
        const on = { project_id: shop.path, merge_request_iid: `${iid}` };
        const [request] = await Promise.all([
          call(
            'get_merge_request',
            on,
            '{t:title,d:description,s:detailed_merge_status,diff_refs:diff_refs}',
          ),
          call('get_merge_request_diffs', on, '[].[new_path,diff]'),
          call('mr_discussions', on, '(items||@)[].notes[].[author.username,body]'),
        ]);
        const refs = { ...JSON.parse(request).diff_refs, position_type: 'text' };
        await Promise.all([
          ...comments.map(({ path, line, body }) => {
            const position = { ...refs, new_path: path, old_path: path, new_line: line };
            return call('create_merge_request_thread', { ...on, body, position }, 'id');
          }),
          call('create_merge_request_note', { ...on, body: summary }, 'id'),
        ]);
      },
      async verify() {
        const notes = await shop.api<Note[]>('GET', `merge_requests/${iid}/notes`);
        const placesOf = (text: string): unknown[] =>
          notes
            .filter(({ body }) => body.includes(text))
            .map(({ position }) => position && [position.new_path, position.new_line]);
        assert.equal(placesOf(summary).length, 1);
        for (const { path, line, body } of comments) assert.deepEqual(placesOf(body), [[path, line]]);
      },
    };
  },
};
