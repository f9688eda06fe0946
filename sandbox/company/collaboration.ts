import { storeUpload } from '../gitlab/collaboration/uploads.ts';
import { found } from '../gitlab/http/errors.ts';
import type { StandInGitLab } from '../gitlab/server.ts';
import { CHART, UNTRIAGED } from './collaboration-issues.ts';

const SHOP = '/projects/acme%2Fshop';

const LABELS = {
  '/groups/acme': {
    bug: '#dc143c',
    feature: '#009966',
    documentation: '#6699cc',
    'priority::high': '#c21e56',
    'priority::low': '#808080',
  },
  [SHOP]: {
    cart: '#ed9121',
    checkout: '#9400d3',
    catalogue: '#0000ff',
    maintenance: '#36454f',
    question: '#eee600',
  },
};

const daysFromNow = (days: number): string => new Date(Date.now() + days * 86_400_000).toISOString();

const idOf = ({ instance }: StandInGitLab, username: string): number =>
  found(instance.user(username), 'User').id;

async function seedIssues(gitlab: StandInGitLab, milestone: number): Promise<void> {
  const post = (sudo: string, path: string, body: object): Promise<unknown> =>
    gitlab.api('POST', path, body, { sudo });
  const shop = found(gitlab.instance.project('acme/shop'), 'Project');
  const chart = storeUpload(gitlab.instance, shop, 'abandoned-carts.png', CHART);
  const planned = [
    {
      title: 'Totals show fractions of a cent',
      description: 'Tax on a subtotal of 1999 comes to 399.8.',
      labels: 'bug,checkout',
      assignee_ids: [idOf(gitlab, 'alice')],
    },
    {
      title: 'Support discount codes',
      description: '- [x] Percentage codes\n- [ ] Refuse unknown codes\n- [ ] Refuse expired codes',
      labels: 'feature,checkout,priority::high',
      assignee_ids: [idOf(gitlab, 'bob')],
    },
    {
      title: 'More carts are abandoned at the shipping step',
      description: `The last three months:\n\n${chart.markdown}`,
      labels: 'checkout,priority::high',
      assignee_ids: [idOf(gitlab, 'alice')],
      due_date: daysFromNow(7),
    },
    {
      title: 'Add filter papers to the catalogue',
      description: 'Packs of 100, at 6.50.',
      labels: 'feature,catalogue,priority::low',
    },
  ];
  for (const issue of planned) await post('carol', `${SHOP}/issues`, { ...issue, milestone_id: milestone });
  for (const [author, title, description] of UNTRIAGED)
    await post(author, `${SHOP}/issues`, { title, description });
  await post('bob', `${SHOP}/issues/2/notes`, { body: 'Should a code apply before or after tax?' });
  await post('alice', `${SHOP}/issues/2/notes`, { body: 'Before tax, and never to shipping.' });
  await post('carol', `${SHOP}/issues/3/notes`, {
    body: '@alice could the cart show the shipping cost earlier?',
  });
  await post('carol', '/projects/acme%2Fshop-admin/issues', {
    title: 'Refunds ignore discount codes',
    description: 'A refund pays back the full price.',
    labels: 'bug',
  });
  await post('bob', '/projects/acme%2Fplatform%2Finfrastructure/issues', {
    title: 'Run a third replica during sales',
    labels: 'priority::low',
  });
}

/** Takes main's last commit back to a branch and fast-forwards it in again, so that main's history stays as it is. */
async function seedMergedRequest({ api, instance }: StandInGitLab, milestone: number): Promise<void> {
  const { repository } = found(instance.project('acme/shop'), 'Project');
  const [tip, parent] = await Promise.all([repository.tip('main'), repository.resolve('main^')]);
  await Promise.all([
    repository.swapRef('refs/heads/round-tax', undefined, tip),
    repository.swapRef('refs/heads/main', tip, parent),
  ]);
  const fields = {
    title: 'Round tax to whole cents',
    description: 'Closes #1',
    labels: 'bug,checkout',
    milestone_id: milestone,
  };
  await api(
    'POST',
    `${SHOP}/merge_requests`,
    { ...fields, source_branch: 'round-tax', target_branch: 'main' },
    { sudo: 'alice' },
  );
  await api('POST', `${SHOP}/merge_requests/1/approve`, {}, { sudo: 'bob' });
  await api('PUT', SHOP, { merge_method: 'ff' });
  await api(
    'PUT',
    `${SHOP}/merge_requests/1/merge`,
    { should_remove_source_branch: true },
    { sudo: 'alice' },
  );
  await api('PUT', SHOP, { merge_method: 'merge' });
}

async function seedOpenRequest(gitlab: StandInGitLab, milestone: number): Promise<void> {
  const { api } = gitlab;
  const path = `${SHOP}/merge_requests/2`;
  const fields = {
    title: 'Add discount codes',
    description: 'Percentage codes, applied to the subtotal.\n\nCloses #2',
    labels: 'feature,checkout',
    milestone_id: milestone,
    assignee_ids: [idOf(gitlab, 'bob')],
    reviewer_ids: [idOf(gitlab, 'alice')],
  };
  await api(
    'POST',
    `${SHOP}/merge_requests`,
    { ...fields, source_branch: 'discount-codes', target_branch: 'main' },
    { sudo: 'bob' },
  );
  const file = 'src/discounts.ts';
  const position = {
    ...(await api('GET', path)).diff_refs,
    position_type: 'text',
    old_path: file,
    new_path: file,
    new_line: 4,
  };
  const thread = await api(
    'POST',
    `${path}/discussions`,
    { body: 'Does expiry have to be in this change?', position },
    { sudo: 'carol' },
  );
  await api(
    'POST',
    `${path}/discussions/${thread.id}/notes`,
    { body: 'I would rather follow up: no code expires before spring.' },
    { sudo: 'bob' },
  );
}

export async function seedCollaboration(gitlab: StandInGitLab): Promise<void> {
  for (const [place, colors] of Object.entries(LABELS)) {
    for (const [name, color] of Object.entries(colors))
      await gitlab.api('POST', `${place}/labels`, { name, color });
  }
  const { id } = await gitlab.api('POST', `${SHOP}/milestones`, {
    title: 'v1.1',
    description: 'Discounts and a smoother checkout',
    due_date: daysFromNow(21),
  });
  await seedIssues(gitlab, id);
  await seedMergedRequest(gitlab, id);
  await seedOpenRequest(gitlab, id);
}
