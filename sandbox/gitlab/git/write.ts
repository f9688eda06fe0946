import { EMPTY_TREE, type Repository } from './repository.ts';

export interface Person {
  name: string;
  email: string;
}

/** New bytes, an existing object, or (with neither) a removal. Each replaces whatever is at the path. */
export interface Edit {
  path: string;
  mode?: string;
  content?: Buffer;
  id?: string;
}

interface NewCommit {
  parents: string[];
  message: string;
  author: Person;
  committer?: Person;
  /** The tree that the edits start from; the first parent's by default. */
  tree?: string;
  edits?: Edit[];
}

export function signature({ name, email }: Person): string {
  const clean = (text: string): string => text.replace(/[<>\n\0]/g, '');
  return `${clean(name)} <${clean(email)}> ${Math.floor(Date.now() / 1000)} +0000`;
}

const quote = (path: string): string => `"${path.replace(/["\\]/g, '\\$&').replaceAll('\n', '\\n')}"`;

/** Writes a commit with one git process and returns its SHA. No ref moves. */
export async function writeCommit(repository: Repository, commit: NewCommit): Promise<string> {
  const { parents, message, author, committer = author, tree, edits = [] } = commit;
  const script: Buffer[] = [];
  const line = (text: string): void => void script.push(Buffer.from(`${text}\n`));
  const data = (bytes: Buffer): void => void script.push(Buffer.from(`data ${bytes.length}\n`), bytes);

  line(`commit refs/scratch\nmark :1\nauthor ${signature(author)}\ncommitter ${signature(committer)}`);
  data(Buffer.from(message));
  parents.forEach((parent, index) => line(`${index === 0 ? 'from' : 'merge'} ${parent}`));
  if (tree) line(tree === EMPTY_TREE ? 'deleteall' : `M 040000 ${tree} ""`);
  for (const { path, mode = '100644', content, id } of edits) {
    line(content || id ? `M ${mode} ${content ? 'inline' : id} ${quote(path)}` : `D ${quote(path)}`);
    if (content) data(content);
  }
  // The reset keeps the scratch ref from being written.
  line('\nget-mark :1\nreset refs/scratch\n');
  return (await repository.run(['fast-import', '--quiet'], { input: Buffer.concat(script) }))
    .toString()
    .trim();
}

export const treeOf = (repository: Repository, sha: string): Promise<string> =>
  repository.read(['rev-parse', `${sha}^{tree}`], (output) => output.toString().trim());

/** The tree of a three-way merge of two commits, or nothing on a conflict. */
export async function mergeTrees(
  repository: Repository,
  ours: string,
  theirs: string,
): Promise<string | undefined> {
  const { ok, output } = await repository.attempt(['merge-tree', '--write-tree', ours, theirs]);
  return ok ? output.toString().trim() : undefined;
}

/** The tree of `onto` with the change between two commits applied, or nothing on a conflict. */
export async function applyChange(
  repository: Repository,
  onto: string,
  from: string | undefined,
  to: string | undefined,
): Promise<string | undefined> {
  // Git before 2.40 cannot be told a merge base, so both sides are rebuilt on one.
  const rebuild = async (sha: string | undefined, parents: string[]): Promise<string> => {
    const tree = sha ? await treeOf(repository, sha) : EMPTY_TREE;
    return writeCommit(repository, { parents, tree, message: '', author: { name: 'GitLab', email: '' } });
  };
  const base = await rebuild(from, []);
  return mergeTrees(repository, await rebuild(onto, [base]), await rebuild(to, [base]));
}
