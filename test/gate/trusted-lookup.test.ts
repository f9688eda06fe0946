import { expect, onTestFinished, test, vi } from 'vitest';
import { field } from '../support/replies.ts';
import { newRepository } from '../support/repositories.ts';
import { useStack } from '../support/stack.ts';

const stack = useStack();

test('a new issue leaves a lookup trusted and is counted at once, and archiving does not leave it trusted', async () => {
  const assistant = await (await stack.serve()).as();
  const { id: project } = await newRepository(stack.gitlab, { a: 'on main' });
  const lookups = async () => {
    stack.gitlab.requests.length = 0;
    await assistant.ok('list_refs', { project });
    return stack.gitlab.requests.filter(({ path }) => path === `/projects/${project}`).length;
  };
  // The clock all but stands still, so that a slow machine cannot use up the five seconds.
  let now = performance.now();
  const clock = vi.spyOn(performance, 'now').mockImplementation(() => (now += 0.001));
  onTestFinished(() => clock.mockRestore());

  await assistant.ok('create_issue', { project, title: 'First' });
  expect(await lookups()).toBe(0);
  expect(field(await assistant.ok('get_project', { project }), 'open_issues')).toBe('1');
  await assistant.ok('archive_project', { project });
  expect(await lookups()).toBe(1);
});
