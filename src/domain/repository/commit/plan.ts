import { takeTurn } from '../../../common/turns.ts';
import { CodedError, invalidArgument } from '../../../errors/errors.ts';
import type { Guard } from '../../../gate/tool.ts';
import type { FileChange } from './changes.ts';
import { editorFor, replaced } from './rewrite.ts';
import type { Reading } from './touched-files.ts';
import { type WorkingFile, WorkingTree } from './working-tree.ts';

const MAX_LINK_TARGET = 4096;

export interface Action {
  action: 'create' | 'update' | 'move' | 'delete' | 'chmod';
  path: string;
  previousPath?: string;
  content?: Buffer;
  executable?: boolean;
  /** It is the first for a file that exists, so GitLab can check that the file has not changed. */
  isCheckable?: boolean;
}

export interface Plan {
  actions: Action[];
  /** What the caller could not tell from their own changes. */
  notes: string[];
}

/** Telling a symlink costs a request, and one that holds several lines before and after points nowhere. */
function couldBeALink(content: Buffer | undefined): boolean {
  return !content || (content.length <= MAX_LINK_TARGET && !content.subarray(0, -1).includes('\n'));
}

function isLarge(content: Buffer | undefined): boolean {
  return (content?.length ?? 0) > 64 * 1024;
}

async function contentOf({ editor, content }: WorkingFile): Promise<Buffer | undefined> {
  return editor ? Buffer.from(await editor.text()) : content;
}

/** Tries changes in order, in memory. */
class Planner {
  readonly #reading: Reading;
  readonly #guard: Guard;
  readonly #tree: WorkingTree;
  readonly #plan: Plan = { actions: [], notes: [] };
  readonly #firstActions = new Map<WorkingFile, Action>();

  constructor(reading: Reading, guard: Guard) {
    this.#reading = reading;
    this.#guard = guard;
    this.#tree = new WorkingTree(reading);
  }

  async apply(change: FileChange): Promise<void> {
    const { path } = change;
    if ('content' in change && isLarge(change.content)) await takeTurn();
    const file: WorkingFile =
      change.action === 'create' ? { content: change.content } : this.#tree.file(path);
    if (change.action === 'create') {
      this.#tree.put(path, file);
      this.#add(file, { action: 'create', path, content: change.content });
      await this.#guard.checkWrite(change.content.toString(), undefined, path);
    } else if (change.action === 'delete') this.#add(this.#tree.take(path), { action: 'delete', path });
    else if (change.action === 'move') {
      if (change.to === path)
        throw invalidArgument(`${path} is moved onto itself. Give another path as "to".`);
      this.#tree.put(change.to, this.#tree.take(path));
      this.#add(file, { action: 'move', path: change.to, previousPath: path });
    } else if (change.action === 'update') file.content = change.content;
    else if (change.action !== 'chmod' && !file.content)
      throw new CodedError('gitlab_reply', `GitLab lists ${path} but did not give its content. Try again.`);
    else if (change.action === 'edit')
      await (file.editor ??= editorFor(file.content!, path, this.#guard, this.#reading.countMemory)).edit(
        change,
      );
    else if (change.action === 'replace') {
      file.content = await replaced((await contentOf(file))!, change, this.#guard);
      file.editor = undefined;
      if (!file.content.equals(change.content))
        this.#plan.notes.push(
          `${path} keeps its line endings and any byte order mark; base64 content is stored as sent.`,
        );
    }
    file.executable = change.executable ?? file.executable;
  }

  /** Gives each file its last content and mode. */
  async finish(): Promise<Plan> {
    const possibleLinks: string[] = [];
    for (const [path, file] of this.#tree.files) {
      if (file.editor && isLarge(file.content)) await takeTurn();
      const { origin, executable } = file;
      const content = await contentOf(file);
      if (origin === undefined) {
        Object.assign(this.#firstActions.get(file)!, { content, executable });
        continue;
      }
      const before = this.#reading.contents.get(origin);
      const isRewritten = content && !before?.equals(content);
      const { executable: was } = this.#reading.occupants.get(origin) as { executable: boolean };
      const changesMode = executable !== undefined && executable !== was;
      if (isRewritten) this.#add(file, { action: 'update', path, content });
      if (changesMode) {
        this.#add(file, { action: 'chmod', path, executable });
        this.#plan.notes.push(`${path} is ${executable ? 'now' : 'no longer'} executable.`);
      }
      if (changesMode || (isRewritten && (couldBeALink(before) || couldBeALink(content))))
        possibleLinks.push(origin);
    }
    await Promise.all(
      possibleLinks.map(async (path) => {
        if (await this.#reading.isSymlink(path))
          throw invalidArgument(`${path} is a symlink. Change the file that it points to.`);
      }),
    );
    return this.#plan;
  }

  #add(file: WorkingFile, action: Action): void {
    if (!this.#firstActions.has(file)) {
      this.#firstActions.set(file, action);
      action.isCheckable = file.origin !== undefined;
    }
    this.#plan.actions.push(action);
  }
}

/** Gives the actions for GitLab. It throws rather than plan a loss, and names every change that does not apply. */
export async function planActions(
  changes: readonly FileChange[],
  reading: Reading,
  guard: Guard,
): Promise<Plan> {
  const planner = new Planner(reading, guard);
  const failures = new Map<number, CodedError>();
  for (const [index, change] of changes.entries()) {
    await planner.apply(change).catch((error: unknown) => {
      if (!(error instanceof CodedError)) throw error;
      failures.set(index, error);
    });
  }
  const [first] = failures.values();
  if (first) {
    const lines = Array.from(failures, ([index, { message }]) => `changes[${index}]: ${message}`);
    // The audit log and the metrics must not miss a guardrail's refusal behind a typing mistake.
    const { code, facts } = [...failures.values()].find((each) => each.code === 'guardrail') ?? first;
    throw new CodedError(code, changes.length === 1 ? first.message : lines.join('\n'), facts);
  }
  const plan = await planner.finish();
  if (plan.actions.length > 0) return plan;
  throw invalidArgument(
    ['These changes leave every file as it is, so there is nothing to commit.', ...plan.notes].join(' '),
  );
}
