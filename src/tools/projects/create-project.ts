import * as z from 'zod';
import { forkProject } from '../../domain/forks.ts';
import { title } from '../../domain/inputs.ts';
import { createProjectIn, whenFilled } from '../../domain/projects.ts';
import { invalidArgument, quoted } from '../../errors/errors.ts';
import { VISIBILITIES } from '../../gate/effect.ts';
import { defineTool, projectName } from '../../gate/tool.ts';
import type { Reply } from '../../replies/replies.ts';
import { projectSummary } from './views.ts';

function slugOf(name: string): string {
  const slug = name
    .normalize('NFKD')
    .replace(/\p{M}/gu, '')
    .toLowerCase()
    .replace(/[^\w.]+/g, '-')
    .replace(/^[-.]+|[-.]+$/g, '');
  if (slug) return slug;
  throw invalidArgument(`${quoted(name)} gives no path. Use a name with Latin letters or digits.`);
}

export const createProject = defineTool({
  name: 'create_project',
  title: 'Create a project',
  access: 'write',
  destructiveWhen: 'it creates a project that is neither private nor a fork',
  description: 'Create a project, private by default, or a fork.',
  input: {
    name: title.optional(),
    namespace: projectName.optional().describe('Group path'),
    description: z.string().max(2000).optional(),
    visibility: z.enum(VISIBILITIES).optional(),
    fork_of: projectName.optional(),
    template: z.string().max(100).toLowerCase().optional().describe('Built in, such as express'),
  },
  async run(
    { name: typed = '', namespace: group, description, visibility, fork_of: source, template },
    context,
  ): Promise<Reply> {
    if (!typed && !source) throw invalidArgument('name is missing. Only a fork takes that of fork_of.');
    if (source && template) throw invalidArgument('Give fork_of or template, not both.');
    const [name = '', ...above] = typed
      .replace(/\/+$/, '')
      .split('/')
      .reverse()
      .map((part) => part.trim());
    const inName = above.reverse().join('/');
    if (inName && group && inName.toLowerCase() !== group.toLowerCase()) {
      throw invalidArgument(
        `name is in ${quoted(inName)}, but namespace is ${quoted(group)}. Give the name alone.`,
      );
    }
    const namespace = group ?? (inName || undefined);
    const settings = { description, ...(typed && { name, path: slugOf(name) }) };
    const forked = source
      ? await forkProject(context, source, namespace, { ...settings, visibility })
      : undefined;
    if (forked?.existed)
      return { data: { created: 'no, this fork was there already', ...projectSummary(forked.fork) } };
    const made =
      forked?.fork ??
      (await createProjectIn(context, namespace, slugOf(name), {
        ...settings,
        visibility: visibility ?? 'private',
        templateName: template,
      }));
    const created = await whenFilled(context, made);
    if (visibility && created.visibility && created.visibility !== visibility)
      context.note(
        `GitLab made it ${created.visibility}, not ${visibility}: its group or the instance allows no more.`,
      );
    return {
      changed: `project ${created.path_with_namespace ?? name}`,
      data: { created: true, ...projectSummary(created) },
    };
  },
});
