import { type CodedError, conflict, hasCode } from '../../../errors/errors.ts';
import { MAX_PER_PAGE } from '../../../gitlab/gitlab.ts';
import { shortSha } from '../../../replies/replies.ts';
import { type Commit, findBranch, findTag, history } from '../commits.ts';
import { type Author, authorOf } from './author.ts';
import { commitWith } from './fingerprint.ts';
import type { CommitJob, Committed } from './job.ts';
import { planActions } from './plan.ts';
import { earlierResult } from './resent.ts';
import { sendCommit } from './send-commit.ts';
import { differences, type Reading } from './touched-files.ts';

const TRIES = 5;
const MAX_NAMED_FILES = 100;
/** GitLab has no code for a push rule, only these words. */
const RULE_ON_AUTHORS =
  /Author's email '|Author '|Committer email '|cannot push commits for '|git author name is/;

/** Makes one commit that covers nobody's change, or none. docs/architecture.md explains each step. */
export class Committer {
  readonly #job: CommitJob;
  #author: Author | undefined;

  constructor(job: CommitJob) {
    this.#job = job;
    this.#author = authorOf(job.context.caller);
  }

  /** `firstTip` is the branch's tip, if it exists. */
  async run(firstTip: string | undefined): Promise<Committed> {
    const { context, branch } = this.#job;
    let tip = firstTip;
    for (let tries = 1; tries <= TRIES; tries++) {
      let refusal: CodedError | undefined;
      try {
        const committed = await (tip === undefined ? this.#onNewBranch() : this.#onTip(tip));
        if (committed) return committed;
      } catch (error) {
        if (!hasCode(error, 'gitlab_refused')) throw error;
        refusal = error;
      }
      // GitLab gives one status for every refusal. If the branch has moved, a fresh check finds the cause.
      const now = (await findBranch(context.project, branch))?.commit.id;
      if (refusal && now === tip) await this.#giveWayOrThrow(refusal, tip);
      else if (now === undefined)
        throw conflict(`${branch} was deleted during the call. Send it again to make the branch anew.`);
      tip = now;
    }
    throw conflict(`Others kept pushing to ${branch} during ${TRIES} tries. Send the call again.`);
  }

  async #giveWayOrThrow(refusal: CodedError, tip: string | undefined): Promise<void> {
    const { context, branch } = this.#job;
    if (this.#author && RULE_ON_AUTHORS.test(refusal.facts.said ?? '')) {
      this.#author = undefined;
      return context.note(
        'A push rule refused you as the author, so the commit names you only in its message.',
      );
    }
    const tag = await findTag(context.project, branch).catch(() => {});
    if (!tag || tag.commit.id === tip) throw refusal;
    throw conflict(
      `A tag is also named ${branch}, and GitLab's API takes it for the branch when it commits. Commit to a branch of another name, and merge that.`,
    );
  }

  async #onNewBranch(): Promise<Committed | undefined> {
    const { files, start } = this.#job;
    return this.#commit(await files.read(start), start, true);
  }

  async #onTip(tip: string): Promise<Committed | undefined> {
    const { context, files, base, derivation, fingerprint } = this.#job;
    // Files that are the same at the tip need no second reading.
    const readAt = base ?? derivation?.commit ?? tip;
    const [reading, current, recent] = await Promise.all([
      files.read(readAt),
      tip === readAt ? undefined : files.occupants(tip),
      base === tip ? [] : history(context.project, base ? `${base}..${tip}` : tip),
    ]);
    const changed = differences(reading.occupants, current ?? reading.occupants);
    const telling = changed[0] ?? (!base && recent.length === MAX_PER_PAGE ? files.paths[0] : undefined);
    const ofFile =
      telling && !commitWith(fingerprint, recent) ? await history(context.project, tip, telling) : [];
    const earlier = await earlierResult(this.#job, tip, [...recent, ...ofFile]);
    if (earlier) return earlier;
    if (changed.length > 0) throw this.#conflict(changed, tip, ofFile[0]);
    return this.#commit(reading, tip, false);
  }

  async #commit(
    reading: Reading,
    parent: string | undefined,
    isNewBranch: boolean,
  ): Promise<Committed | undefined> {
    const { context, changes, dryRun } = this.#job;
    if (changes.length === 0) return {};
    const { actions, notes } = await planActions(changes, reading, context.guard);
    notes.forEach(context.note);
    if (dryRun) return { isNewBranch };
    const commit = await sendCommit(this.#job, { actions, parent, isNewBranch, author: this.#author });
    return commit === undefined ? undefined : { commit, isNewBranch };
  }

  #conflict(changed: string[], tip: string, last: Commit | undefined): CodedError {
    const { base, branch } = this.#job;
    const paths = changed.slice(0, MAX_NAMED_FILES).join(', ');
    if (base === undefined) return conflict(`${paths} changed on ${branch} during the call. Send it again.`);
    const by = last?.id ? ` (last in ${shortSha(last.id)})` : '';
    return conflict(
      `${paths} changed on ${branch} since ${shortSha(base)}${by}. Nothing was committed. Read ${changed.length > 1 ? 'them' : 'it'} again at ${tip}, redo your change, and use that commit as base.`,
      { saysUnchanged: true, summary: 'A file had changed since the base commit.' },
    );
  }
}
