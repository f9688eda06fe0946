import * as z from 'zod';
import { markdown, title } from '../../domain/inputs.ts';
import { WHY_IGNORED } from '../../domain/issues/changes.ts';
import { openIssue } from '../../domain/issues/create.ts';
import { assigneesOf, dayOrNone, issueType, issueUrl } from '../../domain/issues/issue.ts';
import { nameList, oneName } from '../../domain/issues/names.ts';
import { stepInputs, weightInput } from '../../domain/issues/plan.ts';
import { projectTool } from '../../gate/tool.ts';
import { ifAny, ifSet, type Reply } from '../../replies/replies.ts';

export const createIssue = projectTool({
  name: 'create_issue',
  title: 'Create an issue',
  access: 'write',
  description: 'Open an issue.',
  input: {
    title,
    description: markdown.optional(),
    labels: nameList.optional(),
    assignees: nameList.optional(),
    milestone: oneName.optional(),
    due_date: dayOrNone.optional(),
    confidential: z.boolean().optional(),
    type: issueType.optional(),
    weight: weightInput.optional(),
    parent: stepInputs.parent,
    iteration: stepInputs.iteration,
  },
  async run({ description, labels, ...args }, context): Promise<Reply> {
    const { project } = context;
    const fields = { ...args, project: undefined };
    const { issue, isNew, ...opened } = await openIssue(
      context,
      { ...fields, add_labels: labels },
      description,
    );
    const ignored = ifAny(opened.ignored);
    if (ignored) context.note(WHY_IGNORED);
    if (!issue.iid)
      context.note("The issue was made, but GitLab's reply lacks its number: list_issues shows it.");
    return {
      changed: isNew ? `issue #${issue.iid ?? '?'}` : undefined,
      data: {
        iid: issue.iid,
        url: issue.web_url ?? issueUrl(project, issue.iid ?? ''),
        type: issue.issue_type === 'issue' ? undefined : issue.issue_type,
        labels: ifAny(issue.labels),
        assignees: assigneesOf(issue),
        milestone: issue.milestone?.title,
        confidential: ifSet(issue.confidential),
        ignored,
      },
    };
  },
});
