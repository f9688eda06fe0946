import * as z from 'zod';
import { branchName, exactText } from '../../domain/inputs.ts';
import { proposalInput } from '../../domain/repository/proposal.ts';
import { replaceInMany, replaceInOne } from '../../domain/repository/replace/replace-across.ts';
import { invalidArgument } from '../../errors/errors.ts';
import { defineTool, projectName } from '../../gate/tool.ts';
import type { Reply } from '../../replies/replies.ts';

export const replaceInFiles = defineTool({
  name: 'replace_in_files',
  title: 'Replace text in many files',
  access: 'write',
  destructiveWhen: 'it changes CI configuration on a protected branch',
  description:
    'Replace every `old` in up to 1,000 files in one commit, as for a rename. Creates `branch` if new. With `regex` (RE2), `new` takes $1.',
  input: {
    project: projectName.optional(),
    projects: z.array(projectName).max(50).optional(),
    branch: branchName,
    old: exactText,
    new: exactText.max(100_000),
    regex: z.boolean().optional(),
    paths: z.array(z.string().max(500)).max(50).optional().describe('Globs; !glob excludes'),
    message: z.string().max(50_000),
    merge_request: proposalInput.optional(),
    dry_run: z.boolean().optional(),
  },
  async run({ project, projects = [], ...args }, context): Promise<Reply> {
    if (!project === (projects.length === 0)) throw invalidArgument('Give either project or projects.');
    if (args.old === '') throw invalidArgument('old is empty. Give the text to replace.');
    if (project) return replaceInOne(context, await context.projects.open(project, context.references), args);
    const opened = await Promise.all(projects.map((each) => context.projects.open(each)));
    return replaceInMany(context, [...new Map(opened.map((each) => [each.id, each])).values()], args);
  },
});
