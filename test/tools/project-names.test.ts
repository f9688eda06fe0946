import { beforeAll, describe, expect, test } from 'vitest';
import { field } from '../support/replies.ts';
import { useStack } from '../support/stack.ts';

const stack = useStack({ company: false });
const within = async (namespaces: string, projects?: string) =>
  (await stack.serve({ GITLAB_ALLOWED_NAMESPACES: namespaces, GITLAB_ALLOWED_PROJECTS: projects })).as();

beforeAll(async () => {
  const groups = {
    north: ['shop', 'cart', 'cart-api', 'south'],
    south: ['shop', 'till'],
    vault: ['cart2', 'keys'],
  };
  for (const [group, paths] of Object.entries(groups)) {
    const { id } = await stack.gitlab.api('POST', '/groups', { name: group, path: group });
    for (const path of paths) await stack.gitlab.api('POST', '/projects', { path, namespace_id: id });
  }
});

describe('a name alone', () => {
  test.each(['cart', 'CART', ' Cart '])('%j is the one project of that name', async (project) => {
    expect(field(await stack.ok('list_issues', { project }), 'url')).toContain('/north/cart/');
  });

  test('that two projects have is refused with both paths', async () => {
    const text = await stack.fails('create_issue', { project: 'shop', title: 'Hm' });
    expect(text).toContain('north/shop');
    expect(text).toContain('south/shop');
    expect(stack.writes()).toEqual([]);
  });

  test('that a group has means the group', async () => {
    expect(await stack.fails('create_issue', { project: 'south', title: 'Hm' })).toContain('is a group');
    expect(await stack.ok('list_issues', { project: 'south' })).toContain('every project of south');
    expect(stack.writes()).toEqual([]);
  });

  test('is written to, audited by its path, and repeats a call that gave the path', async () => {
    await stack.ok('create_issue', { project: 'north/cart', title: 'Once' });
    await stack.ok('create_issue', { project: 'cart', title: 'Once' });
    expect(stack.writes()).toHaveLength(1);
    await stack.ok('create_issue', { project: 'cart-api', title: 'Other' });
    expect(stack.server.auditRecords().at(-1).target).toBe('north/cart-api');
  });

  test('passes over a closed project or group of that name', async () => {
    const { ok } = await within('north');
    for (const project of ['shop', 'south'])
      expect(field(await ok('list_issues', { project }), 'url')).toContain(`/north/${project}/`);
  });

  test('of a closed project looks like one that nothing has', async () => {
    const { fails } = await within('north');
    const closed = await fails('get_project', { project: 'keys' });
    expect(closed.replace('keys', 'nope')).toBe(await fails('get_project', { project: 'nope' }));
  });

  test.each([
    ['cart', 'north/cart'],
    ['till', 'south/till'],
  ])('%s is found when several namespaces are open', async (project, path) => {
    const { ok } = await within('north,south');
    expect(field(await ok('list_issues', { project }), 'url')).toContain(`/${path}/`);
  });

  test('is found when a namespace and a single project are open', async () => {
    const { ok } = await within('north', 'south/till');
    expect(field(await ok('list_issues', { project: 'cart' }), 'url')).toContain('/north/cart/');
  });

  test('is refused with both paths when two open namespaces have it', async () => {
    const text = await (await within('north,south')).fails('get_project', { project: 'shop' });
    expect(text).toMatch(/north\/shop or south\/shop|south\/shop or north\/shop/);
  });

  test('may be in a pasted reference too', async () => {
    const { iid } = await stack.gitlab.api('POST', '/projects/north%2Fcart/issues', { title: 'Pasted' });
    expect(await stack.ok('get_issue', { project: 'cart', iid: `cart#${iid}` })).toContain('Pasted');
  });
});

describe('a wrong path', () => {
  test('is answered with the right one, and not written to', async () => {
    expect(await stack.fails('create_issue', { project: 'south/Cart', title: 'Hm' })).toContain(
      'Did you mean north/cart?',
    );
    expect(stack.writes()).toEqual([]);
  });

  test('names no closed project, and a closed one looks missing', async () => {
    const { fails } = await within('north');
    const closed = await fails('get_project', { project: 'south/shop' });
    expect(closed).toContain('Did you mean north/shop?');
    expect(closed.replace('south/', 'vault/')).toBe(await fails('get_project', { project: 'vault/shop' }));
    expect(await fails('get_project', { project: 'north/keys' })).not.toContain('vault');
  });
});
