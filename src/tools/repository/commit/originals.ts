import { CodedError } from '../../../errors.ts';
import type { Project } from '../../../gate/project.ts';
import { at } from '../../../gitlab/endpoint.ts';
import { unless } from '../../outcomes.ts';
import { type Change, existingFiles } from './changes.ts';

/** All of them are held in memory and sent whole, since GitLab takes no patches. */
const MOST_BYTES = 20 * 1024 * 1024;

export interface Original {
  /** Read only for a file that is edited or replaced. */
  content?: Buffer;
  /** The file's own last commit, which every release of GitLab accepts as proof that it has not changed. */
  lastCommit: string;
}

/** The files that the changes start from, as they are at `commit`. A file that is not there is left out. */
export async function readOriginals(
  project: Project,
  commit: string | undefined,
  changes: readonly Change[],
  onGrowth: (bytes: number) => void,
): Promise<Map<string, Original>> {
  const originals = new Map<string, Original>();
  if (commit === undefined) return originals;
  const query = { ref: commit };
  let bytes = 0;

  async function read(path: string, rewritten: boolean): Promise<void> {
    const chunks: Buffer[] = [];
    const onChunk = (chunk: Buffer): boolean => {
      if ((bytes += chunk.length) > MOST_BYTES) {
        throw new CodedError(
          'too_large',
          `The files to edit or replace are over ${MOST_BYTES / 2 ** 20} MB together. Change fewer at a time, or use git.`,
        );
      }
      onGrowth(bytes);
      return chunks.push(chunk) > 0;
    };
    const headers = await (rewritten
      ? unless(project.rest.stream(at`repository/files/${path}/raw`, { query, onChunk }), 'not_found')
      : project.rest.head(at`repository/files/${path}`, query));
    if (!headers) return;
    const content = rewritten ? Buffer.concat(chunks) : undefined;
    const size = headers['x-gitlab-size'];
    if (content && size && Number(size) !== content.length) {
      throw new CodedError(
        'gitlab_reply',
        `${path} arrived with another size than GitLab gave for it, so it is not changed. Try again.`,
      );
    }
    originals.set(path, { content, lastCommit: headers['x-gitlab-last-commit-id'] ?? commit! });
  }

  await Promise.all([...existingFiles(changes)].map(([path, { rewritten }]) => read(path, rewritten)));
  return originals;
}
