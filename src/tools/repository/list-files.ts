import * as z from 'zod';
import { filePath, paging, placeRef } from '../../domain/inputs.ts';
import { listPage } from '../../domain/paging.ts';
import { orUndefined } from '../../domain/reading.ts';
import { notingTwin, resolveCommit } from '../../domain/repository/commits.ts';
import { repositoryUrl } from '../../domain/repository/paths.ts';
import { placeOf } from '../../domain/repository/place.ts';
import { entryLabel, treePager } from '../../domain/repository/tree.ts';
import { notFound, quoted } from '../../errors/errors.ts';
import { projectTool } from '../../gate/tool.ts';
import type { Fields, Reply } from '../../replies/replies.ts';

/** Each folder's path is written once, and a folder that has a row is not also named in its parent's. */
function byFolder(paths: string[]): Fields[] {
  const folders = new Map<string, string[]>();
  for (const path of paths) {
    // A quoted path stays whole, and so does one with a bar, which a table's first column would escape.
    const split = /^"|\|/.test(path) ? 0 : path.lastIndexOf('/', path.length - 2) + 1;
    const folder = path.slice(0, split);
    if (!folders.has(folder)) folders.set(folder, []);
    folders.get(folder)!.push(path.slice(split));
  }
  return [...folders.keys()].sort().flatMap((folder) => {
    const names = folders.get(folder)!.filter((name) => !folders.has(folder + name));
    return names.length > 0 ? { folder: folder || '/', names } : [];
  });
}

export const listFiles = projectTool({
  name: 'list_files',
  title: 'List files',
  access: 'read',
  description: 'List a folder of the repository, or with `recursive` its whole tree.',
  input: { path: filePath.optional(), ref: placeRef, recursive: z.boolean().optional(), ...paging },
  async run(args, context): Promise<Reply> {
    const { project, guard } = context;
    const {
      paths: [path = ''],
      revision,
      ref: at,
    } = await placeOf(context, [args.path ?? ''], args.ref);
    const entries = treePager(project, revision, path, args.recursive);
    const [commit, page] = await Promise.all([
      notingTwin(context, at, resolveCommit(project, revision)),
      orUndefined(
        listPage(entries, args, (entry) => ({ path: entryLabel(entry, guard) }), { defaultLimit: 200 }),
        'not_found',
      ),
    ]);
    // Git has no empty folders; older releases answer with an empty list in place of 404.
    if (path && (!page || (page.rows.length === 0 && !args.cursor))) {
      throw notFound(`There is no folder ${quoted(path)} at ${at}. If it is a file, use read_files.`);
    }
    return {
      data: {
        commit: commit.id,
        url: repositoryUrl(project, 'tree', at, path),
        files: byFolder(page?.rows.map((row) => row.path as string) ?? []),
        ...(page?.next ?? { more: false }),
      },
    };
  },
});
