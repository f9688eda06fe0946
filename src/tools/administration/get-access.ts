import { listBranchRules } from '../../domain/administration/branch-rules.ts';
import { openPlace } from '../../domain/administration/groups.ts';
import { directMembers, roleOf } from '../../domain/administration/members.ts';
import { defineTool, projectName } from '../../gate/tool.ts';
import type { Reply } from '../../replies/replies.ts';
import { ruleRow } from './views.ts';

export const getAccess = defineTool({
  name: 'get_access',
  title: 'Show who has access',
  access: 'read',
  description:
    'Direct members and protected branches of a project, or members of a group. lookup lists inherited members too.',
  input: { project: projectName.optional(), group: projectName.optional() },
  async run(args, context): Promise<Reply> {
    const place = await openPlace(context, args);
    const [members, rules] = await Promise.all([
      directMembers(place),
      place.info.isGroup ? undefined : listBranchRules(place),
    ]);
    if (!members.complete || rules?.complete === false)
      context.note('There are more than these. The URL shows them all.');
    return {
      data: {
        url: `${place.url}/-/${place.info.isGroup ? 'group' : 'project'}_members`,
        visibility: place.info.visibility,
        direct_members: members.items.map((member) => ({
          username: member.username,
          role: roleOf(member.access_level),
          custom_role: member.member_role?.name,
          expires: member.expires_at,
        })),
        protected_branches: rules?.items.map(ruleRow),
      },
    };
  },
});
