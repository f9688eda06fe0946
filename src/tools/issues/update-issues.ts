import { z } from 'zod';
import { CodedError } from '../../errors.ts';
import { excerpt, type Fields, type Reply } from '../../gate/reply.ts';
import { type ProjectContext, projectTool } from '../../gate/tool.ts';
import { numbered, title } from '../inputs.ts';
import { unless, writeOnce } from '../outcomes.ts';
import { eachOf } from './batch.ts';
import {
  type Change,
  changeResolver,
  holdsTexts,
  missingFrom,
  parametersOf,
  WHY_IGNORED,
} from './changes.ts';
import { changesDescription, descriptionInputs, descriptionVersion, nextDescription } from './description.ts';
import { assigneesOf, dayOrNone, explainMissing, type Issue, issueUrl, readIssue, stateOf } from './issue.ts';
import { nameList, oneName } from './names.ts';

const CHARACTERS_FOR_LABELS = 6000;

const update = z.object({
  iid: numbered('issues'),
  title: title.optional(),
  state: stateOf('opened', 'closed').optional(),
  add_labels: nameList.optional(),
  remove_labels: nameList.optional(),
  assignees: nameList.optional().describe('Replaces all'),
  milestone: oneName.optional(),
  due_date: dayOrNone.optional(),
  confidential: z.boolean().optional(),
  ...descriptionInputs,
});

type Update = z.output<typeof update>;

function assertOnceEach(iids: number[]): void {
  const twice = iids.find((iid, index) => iids.indexOf(iid) !== index);
  if (twice)
    throw new CodedError('invalid_argument', `#${twice} is listed twice. Put its changes in one entry.`);
}

/** Showing a confidential issue to everyone cannot be taken back. */
async function authorizeDisclosure({ project, require }: ProjectContext, updates: Update[]): Promise<void> {
  const opening = updates.filter(({ confidential }) => confidential === false);
  const issues = await Promise.all(opening.map(({ iid }) => unless(readIssue(project, iid))));
  for (const [index, issue] of issues.entries()) {
    if (issue && issue.confidential !== false) require('destructive', 'make a confidential issue visible');
    // Not sent, or it would undo a colleague who makes the issue confidential meanwhile.
    else opening[index]!.confidential = undefined;
  }
}

async function apply(
  context: ProjectContext,
  typed: Update,
  change: Change,
): Promise<{ issue: Issue; wrote: boolean }> {
  const { project } = context;
  const { iid } = typed;
  const stored = changesDescription(typed) ? await readIssue(project, iid) : undefined;
  if (stored) change.description = await nextDescription(context, stored.description, typed);
  const parameters = parametersOf(change);
  if (Object.values(parameters).every((value) => value === undefined)) {
    if (stored) return { issue: stored, wrote: false };
    throw new CodedError('invalid_argument', 'The entry asks for no change.');
  }
  const saved = await writeOnce(project.api.issues.edit<Issue>(iid, parameters), async () => {
    const issue = await readIssue(project, iid);
    return holdsTexts(issue, change) && missingFrom(issue, change).length === 0 ? issue : undefined;
  }).catch(explainMissing(project, iid));
  return { issue: saved, wrote: true };
}

export const updateIssues = projectTool({
  name: 'update_issues',
  title: 'Update issues',
  access: 'write',
  overwrites: true,
  destructiveWhen: 'it makes a confidential issue visible',
  checksOwnText: ['updates'],
  description:
    'Change up to 100 issues, each in its own way. Takes names; "none" clears a milestone or date.',
  input: { updates: z.array(update).min(1).max(100) },
  async run({ updates }, context): Promise<Reply> {
    const { project, guard } = context;
    const iids = updates.map(({ iid }) => iid);
    assertOnceEach(iids);
    await authorizeDisclosure(context, updates);
    const resolve = changeResolver(context);
    const written: string[] = [];
    const { done, failures } = await eachOf(iids, 'iid', async (iid, index): Promise<Fields> => {
      const typed = updates[index]!;
      if (typed.title) guard.checkWrite(typed.title, undefined, 'title');
      const change = await resolve(typed);
      const { issue, wrote } = await context.inTurn(`issue ${project.id} ${iid}`, () =>
        apply(context, typed, change),
      );
      if (wrote) written.push(`#${iid}`);
      const ignored = missingFrom(issue, change);
      if (ignored.length > 0) context.note(WHY_IGNORED);
      return {
        iid,
        state: issue.state,
        labels: excerpt(issue.labels?.join(', '), CHARACTERS_FOR_LABELS / updates.length),
        assignees: assigneesOf(issue),
        milestone: change.milestone?.title && issue.milestone?.title,
        version: changesDescription(typed) ? descriptionVersion(issue.description, guard) : undefined,
        ignored,
      };
    });
    return {
      changed: written.length > 0 ? `issues ${written.join(', ')}` : undefined,
      failed: !!failures,
      data: { url: issueUrl(project, '<iid>'), failed: failures, updated: done },
    };
  },
});
