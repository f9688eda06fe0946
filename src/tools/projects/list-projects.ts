import * as z from 'zod';
import { paging } from '../../domain/inputs.ts';
import { listPage } from '../../domain/paging.ts';
import { defineTool, projectName } from '../../gate/tool.ts';
import { day, excerpt, type Reply } from '../../replies/replies.ts';

export const listProjects = defineTool({
  name: 'list_projects',
  title: 'List projects',
  access: 'read',
  description: 'List or search your projects.',
  input: {
    search: z.string().max(255).optional(),
    namespace: projectName.optional(),
    archived: z.boolean().optional(),
    ...paging,
  },
  async run(args, { projects }): Promise<Reply> {
    let url: string | undefined;
    const { rows, next } = await listPage(projects.list(args), args, (project) => {
      const path = project.path_with_namespace;
      url ??= project.web_url?.endsWith(path) ? `${project.web_url.slice(0, -path.length)}<path>` : undefined;
      return {
        id: project.id,
        path,
        default_branch: project.default_branch,
        active: day(project.last_activity_at),
        description: excerpt(project.description, 80),
      };
    });
    return { data: { url, projects: rows, ...next } };
  },
});
