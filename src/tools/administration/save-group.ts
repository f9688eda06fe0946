import * as z from 'zod';
import { saveGroup as save } from '../../domain/administration/groups.ts';
import { title } from '../../domain/inputs.ts';
import { VISIBILITIES } from '../../gate/effect.ts';
import { defineTool, projectName } from '../../gate/tool.ts';
import type { Reply } from '../../replies/replies.ts';

export const saveGroup = defineTool({
  name: 'save_group',
  title: 'Create or change a group',
  access: 'write',
  overwrites: true,
  destructiveWhen: "it changes a group's visibility, or creates a group that is not private",
  description: 'Create a group at this full path, private by default, or change it.',
  input: {
    group: projectName,
    name: title.optional(),
    description: z.string().max(500).optional(),
    visibility: z.enum(VISIBILITIES).optional(),
  },
  async run({ group: typed, ...settings }, context): Promise<Reply> {
    const { result, group } = await save(context, typed, settings);
    return {
      changed: result === 'nothing to change' ? undefined : `group ${group.full_path}`,
      data: {
        result,
        path: group.full_path,
        name: group.name,
        visibility: group.visibility,
        url: group.web_url,
      },
    };
  },
});
