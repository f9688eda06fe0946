import type { StandInGitLab } from '../gitlab/server.ts';
import { addProject } from './project.ts';

const PROJECTS: { group: string; fields: Parameters<typeof addProject>[2]; files: Record<string, string> }[] =
  [
    {
      group: 'acme',
      fields: {
        path: 'shop-admin',
        description: 'Back office for orders and refunds',
        topics: ['typescript'],
      },
      files: {
        'src/refunds.ts': `const REFUND_DAYS = 30;

export function canRefund(orderedAt: Date, today = new Date()): boolean {
  return today.getTime() - orderedAt.getTime() <= REFUND_DAYS * 86_400_000;
}
`,
      },
    },
    {
      group: 'acme',
      fields: { path: 'handbook', description: 'How we work', topics: ['docs'] },
      files: {
        'engineering/reviews.md': '# Reviews\n\nEvery change gets one review. Answer within a working day.\n',
        'engineering/on-call.md':
          '# On call\n\nThe rota changes on Mondays. Roll back first, then investigate.\n',
      },
    },
    {
      group: 'acme/platform',
      fields: {
        path: 'infrastructure',
        description: 'Servers and deployment',
        topics: ['terraform'],
        default_branch: 'trunk',
      },
      files: {
        'main.tf':
          'module "shop" {\n  source   = "app.terraform.io/acme/service/aws"\n  replicas = var.replicas\n}\n',
        'variables.tf': 'variable "replicas" {\n  type    = number\n  default = 2\n}\n',
      },
    },
  ];

export async function seedOtherProjects(gitlab: StandInGitLab): Promise<void> {
  for (const { group, fields, files } of PROJECTS) {
    const { commit } = await addProject(gitlab, group, fields);
    const readme = `# ${fields.path}\n\n${fields.description}.\n`;
    await commit({ by: 'alice', message: 'Initial commit', create: { 'README.md': readme, ...files } });
  }
}
