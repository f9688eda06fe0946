import fc from 'fast-check';
import { expect, test } from 'vitest';
import { createAllowlist, normalizePath } from '../../src/policy/allowlist.ts';

test.each([
  ' /Acme/App/ ',
  'acme / app',
  'acme%2Fapp',
  'acme/app.git',
  'https://gitlab.example.com/acme/app/-/tree/main?ref_type=heads',
  'https://gitlab.example.com/acme/app#readme',
  'https://gitlab.example.com/groups/acme/app',
  'git@gitlab.example.com:acme/app.git',
  'ssh://git@gitlab.example.com:2222/acme/app.git',
  'acme/app/*',
  'acme/app/**',
])('%s is acme/app', (entry) => {
  expect(normalizePath(entry)).toBe('acme/app');
});

test.each([
  ['42', /numeric id/],
  ['acme/app-*', /pattern/],
  ['acme/*/api', /pattern/],
  ['*', /not a GitLab path/],
  ['', /not a GitLab path/],
  ['acme/../other', /not a GitLab path/],
  ['acme/a, acme/b', /not a GitLab path/],
  ['acme', /names a namespace/],
  ['acme/team/*', /names a namespace/],
])('"%s" is refused as a project', (entry, why) => {
  expect(() => normalizePath(entry, 'project')).toThrow(why);
});

test("a refusal does not repeat a URL's password", () => {
  expect(() => normalizePath('https://me:hunter2@gitlab.example.com/a*')).toThrow(/^"a\*" is a pattern/);
});

test('no entries admit everything', () => {
  const list = createAllowlist({ projects: [], namespaces: [] });
  expect([list.restricted, list.admitsProject('a/b')]).toEqual([false, true]);
});

test('decides by whole segments, in any case', () => {
  const path = fc.array(fc.constantFrom('a', 'ab', 'b'), { minLength: 2, maxLength: 4 });
  const within = (inner: string[], outer: string[]) => outer.every((segment, i) => segment === inner[i]);
  const property = fc.property(path, path, path, (project, namespace, asked) => {
    const list = createAllowlist({ projects: [project.join('/')], namespaces: [namespace.join('/')] });
    const typed = asked.join('/').toUpperCase();
    const below = within(asked, namespace);
    const aboveProject = within(project.slice(0, -1), asked);
    expect(list.admitsProject(typed)).toBe(
      asked.join() === project.join() || (below && asked.length > namespace.length),
    );
    expect(list.admitsNamespace(typed)).toBe(below);
    expect(list.touchesNamespace(typed)).toBe(below || aboveProject || within(namespace, asked));
  });
  fc.assert(property, { seed: 1, numRuns: 1000 });
});
