import { hasCode, invalidArgument } from '../../errors/errors.ts';
import type { ProjectContext } from '../../gate/tool.ts';
import type { Writer } from '../../gitlab/gitlab.ts';
import { orUndefined } from '../reading.ts';
import {
  changesDescription,
  type DescriptionArgs,
  type DescriptionChange,
  withDescriptionChange,
} from '../text/description.ts';
import {
  changeResolver,
  hasTexts,
  type IssueChange,
  missingFrom,
  parametersOf,
  type TypedChange,
} from './changes.ts';
import { explainMissing, type Issue, readIssue, readIssues } from './issue.ts';
import { asksForChange } from './labels-and-milestones.ts';
import { hasSteps, runSteps, stepPlanner, type TypedSteps } from './plan.ts';
import { needsPremium } from './tiers.ts';

type Update = TypedChange & DescriptionArgs & TypedSteps & { iid: number };

interface Updated {
  issue: Issue;
  wrote: boolean;
  /** What GitLab did not apply. */
  ignored: string[];
  /** Who and what the change pushed out without naming them. */
  removed: string[];
  movedTo?: string;
}

const holds = (issue: Issue, change: IssueChange): boolean =>
  hasTexts(issue, change) && missingFrom(issue, change).length === 0;

async function apply(
  { project }: ProjectContext,
  writer: Writer,
  typed: Update,
  change: IssueChange,
  description: DescriptionChange,
): Promise<Pick<Updated, 'issue' | 'wrote'>> {
  const { iid } = typed;
  const stored = changesDescription(typed) ? await readIssue(project, iid) : undefined;
  if (stored) change.description = await description.next(stored.description);
  const parameters = parametersOf(change);
  if (!asksForChange(parameters)) return { issue: stored ?? (await readIssue(project, iid)), wrote: false };
  const saved = await writer
    .send(
      (api, id) => api.issues.edit(id, iid, parameters),
      async () => {
        const issue = await readIssue(project, iid);
        return holds(issue, change) ? issue : undefined;
      },
    )
    .catch(explainMissing(project, iid));
  return { issue: saved as Issue, wrote: true };
}

/** Assignees that a new list replaced, and labels that gave way to another of their scope. */
function pushedOut(before: Issue | undefined, after: Issue, change: IssueChange): string[] {
  const scopes = change.add_labels?.flatMap((label) => /^.*::/.exec(label) ?? []) ?? [];
  const people = (change.assignees && before?.assignees) ?? [];
  const labels = before?.labels?.filter((label) => scopes.some((scope) => label?.startsWith(scope))) ?? [];
  return [
    ...people.flatMap((user) =>
      after.assignees?.every((each) => each?.id !== user?.id) ? `@${user?.username}` : [],
    ),
    ...labels.flatMap((label) => (after.labels?.includes(label) === false ? `~${label}` : [])),
  ];
}

/** A lone change of a description reads its issue anyway, when its turn comes. */
function isOneText([first, ...others]: Update[]): boolean {
  return others.length === 0 && changesDescription(first!) && !first!.assignees && !first!.add_labels;
}

/** What is wrong with one entry fails only that one, when its turn comes. A refusal by the gate fails the call. */
async function failingLater<Result>(planning: Promise<Result>): Promise<() => Promise<Result>> {
  await planning.catch((error: unknown) => {
    if (!hasCode(error, 'not_found', 'invalid_argument', 'feature_unavailable', 'gitlab_refused'))
      throw error;
  });
  return () => planning;
}

/** Authorizes all the updates, and gives for each the function that makes it. An unknown name fails only its own. */
export async function planUpdates(
  context: ProjectContext,
  updates: Update[],
): Promise<(() => Promise<Updated>)[]> {
  const { project, guard } = context;
  const resolve = changeResolver(context);
  const changes = updates.map(resolve);
  const planSteps = stepPlanner(context, updates);
  // One request shows which issues need nothing more, so a call that is sent again spends its requests on the rest.
  const [issues] = await Promise.all([
    isOneText(updates)
      ? new Map<number, Issue>()
      : readIssues(
          project,
          updates.map(({ iid }) => iid),
        ),
    Promise.allSettled(changes),
  ]);
  return Promise.all(
    updates.map(async (typed, index) => {
      const { iid, confidential } = typed;
      const object = `issue #${iid}`;
      const needsIssue = confidential === false || hasSteps(typed) || typed.weight;
      // The gate learns that a moved issue is confidential from a read of that issue alone.
      const listed = issues.get(iid);
      const isEnough = listed ? !(typed.move_to && listed.confidential) : !needsIssue;
      const before = isEnough ? listed : await orUndefined(readIssue(project, iid));
      const steps = before && (await failingLater(planSteps(typed, before)));
      const discloses = confidential === false && before && before.confidential !== false;
      if (discloses) await project.authorize({ kind: 'disclose_issue', object });
      const writer = await project.authorize({ kind: 'post', object });
      return async () => {
        if (typed.title) await guard.checkWrite(typed.title, undefined, 'title');
        const change = await changes[index]!;
        if (!asksForChange(parametersOf(change)) && !changesDescription(typed) && !hasSteps(typed))
          throw invalidArgument('The entry asks for no change.');
        if (typed.weight && before && before.weight === undefined) throw needsPremium('weight');
        const planned = (await steps?.()) ?? [];
        // Sent to a visible issue, `false` would undo a colleague who makes it confidential meanwhile.
        if (confidential === false && !discloses) change.confidential = undefined;
        const isMoved = typed.move_to && before?.moved_to_id;
        const key = `issue ${project.id} ${iid}`;
        const { issue, wrote } = await withDescriptionChange(context, key, typed, async (description) =>
          before && (isMoved || (holds(before, change) && (await description.isIn(before.description))))
            ? { issue: before, wrote: false }
            : apply(context, writer, typed, change, description),
        );
        const more = await runSteps(
          planned,
          writer,
          issue,
          wrote ? 'Its earlier changes were made.' : undefined,
        );
        const ignored = [
          ...(isMoved ? [] : missingFrom(issue, { ...change, confidential })),
          ...more.ignored,
        ];
        return {
          ...more,
          issue,
          wrote: wrote || more.wrote,
          ignored,
          removed: pushedOut(before, issue, change),
        };
      };
    }),
  );
}
