import * as z from 'zod';
import { eachOf } from '../../domain/batch.ts';
import { numbered, title } from '../../domain/inputs.ts';
import { WHY_IGNORED } from '../../domain/issues/changes.ts';
import { assigneesOf, dayOrNone, type Issue, issueUrl, stateOf } from '../../domain/issues/issue.ts';
import { nameList, oneName } from '../../domain/issues/names.ts';
import { stepInputs, weightInput } from '../../domain/issues/plan.ts';
import { planUpdates } from '../../domain/issues/update.ts';
import { changesDescription, descriptionInputs, descriptionVersion } from '../../domain/text/description.ts';
import { invalidArgument } from '../../errors/errors.ts';
import { projectTool } from '../../gate/tool.ts';
import { type Fields, ifAny, type Reply } from '../../replies/replies.ts';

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
  weight: weightInput.optional(),
  ...stepInputs,
  ...descriptionInputs,
});

function assertOnceEach(iids: number[]): void {
  const twice = iids.find((iid, index) => iids.indexOf(iid) !== index);
  if (twice) throw invalidArgument(`#${twice} is listed twice. Put its changes in one entry.`);
}

/** What GitLab holds of the fields that one update named. Without it, a model reads the issue again to be sure. */
function stateAfter(typed: z.output<typeof update>, issue: Issue): Fields | undefined {
  const fields = {
    assignees: typed.assignees && (assigneesOf(issue) ?? []),
    labels: (typed.add_labels ?? typed.remove_labels) && issue.labels,
    milestone: typed.milestone && (issue.milestone?.title ?? 'none'),
    state: typed.duplicate_of ? undefined : typed.state && issue.state,
  };
  return Object.values(fields).some(Boolean) ? fields : undefined;
}

export const updateIssues = projectTool({
  name: 'update_issues',
  title: 'Update issues',
  access: 'write',
  overwrites: true,
  destructiveWhen: 'it makes a confidential issue visible, or moves one to a more visible project',
  checksOwnText: ['updates'],
  description: 'Change up to 100 issues, each in its own way. Takes names; "none" clears a value.',
  input: { updates: z.array(update).min(1).max(100) },
  async run({ updates }, context): Promise<Reply> {
    const { project, guard } = context;
    const iids = updates.map(({ iid }) => iid);
    assertOnceEach(iids);
    context.resumable();
    const planned = await planUpdates(context, updates);
    const { done, failures } = await eachOf(iids, 'iid', async (iid, index) => {
      const { issue, wrote, removed, movedTo, ...updated } = await planned[index]!();
      const ignored = ifAny(updated.ignored);
      if (ignored) context.note(WHY_IGNORED);
      const version = changesDescription(updates[index]!)
        ? descriptionVersion(issue.description, guard)
        : undefined;
      return { iid, issue, wrote, version, ignored, removed, movedTo };
    });
    const written = done.filter(({ wrote }) => wrote).map(({ iid }) => `#${iid}`);
    return {
      changed: written.length > 0 ? `issues ${written.join(', ')}` : undefined,
      failed: !!failures,
      data: {
        url: issueUrl(project, '<iid>'),
        failed: failures,
        // Each was held against GitLab's reply, so its number says it all.
        updated: ifAny(done.filter(({ ignored }) => !ignored).map(({ iid }) => iid)),
        now:
          updates.length === 1 && done[0] && !done[0].movedTo
            ? stateAfter(updates[0]!, done[0].issue)
            : undefined,
        incomplete: ifAny(done.flatMap(({ iid, ignored }) => (ignored ? { iid, ignored } : []))),
        removed: ifAny(done.flatMap(({ iid, removed }) => (removed.length > 0 ? { iid, removed } : []))),
        moved: ifAny(done.flatMap(({ iid, movedTo }) => (movedTo ? { iid, to: movedTo } : []))),
        descriptions: ifAny(done.flatMap(({ iid, version }) => (version ? { iid, version } : []))),
      },
    };
  },
});
