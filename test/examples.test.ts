// The manual's examples are real. Each page's calls run in order, as Alice, on a fresh sandbox.
// `npm run docs` runs this file with --update, which writes the replies into the pages.
import { resolve } from 'node:path';
import { describe, expect, test } from 'vitest';
import { useGitLabLogin } from './support/login.ts';
import { PAGES } from './support/pages.ts';
import { useStack } from './support/stack.ts';

/** A block marked `example` or `refusal`: "> tool {arguments}", a blank line, and the reply. */
const EXAMPLE = /^(````text (example|refusal)\n> (\w+) ((?:.+\n)+?))(?:\n[^]*?)?^````$/gm;
const HEX_ID = /\b(?:[0-9a-f]{40}|[0-9a-f]{12})\b/g;

/** Commit ids differ from run to run, so a page shows the id of each commit's tree, which does not. */
async function commitsAndTrees({ instance }) {
  const log = await instance.project('acme/shop').repository.run(['log', '--branches', '--format=%H %T']);
  return Array.from(String(log).matchAll(/(\w+) (\w+)/g), ([, commit, tree]) => ({ commit, tree }));
}

function swapIds(text, pairs, from, to) {
  return text.replace(HEX_ID, (id) => {
    const other = pairs.find((pair) => pair[from].startsWith(id))?.[to];
    return (other ?? '6a9c1750b37d513a43987b574953fceb50b03ce7').slice(0, id.length);
  });
}

const pages = Object.entries(PAGES).filter(([, text]) => text.match(EXAMPLE));

// A profile changes what GitLab answers, and the pages show the default.
describe.skipIf(process.env.SANDBOX_PROFILE).each(pages)('%s', (path, text) => {
  const stack = useStack();
  const login = useGitLabLogin(stack);

  test('shows the replies that the server gives (npm run docs rewrites them)', async () => {
    const { id } = await stack.gitlab.api('POST', '/groups', {
      name: 'oss',
      path: 'oss',
      visibility: 'public',
    });
    await stack.gitlab.api('POST', '/projects', { path: 'sdk', namespace_id: id, visibility: 'public' });
    const server = await login.serve();
    const alice = await login.as(server, 'alice');
    const blocks = [];
    for (const [, head, kind, tool, args] of text.matchAll(EXAMPLE)) {
      const sent = swapIds(args, await commitsAndTrees(stack.gitlab), 'tree', 'commit');
      const reply = await alice[kind === 'example' ? 'ok' : 'fails'](tool, JSON.parse(sent));
      const shown = swapIds(reply, await commitsAndTrees(stack.gitlab), 'commit', 'tree')
        .replaceAll(stack.gitlab.url, 'https://gitlab.example.com')
        .replaceAll(server.app.url, 'https://mcp.example.com')
        .replace(/approvals\/[\w-]+/g, 'approvals/ID')
        .replace(/^seconds: \d+/m, 'seconds: 0')
        .replace(/\d{4}-\d\d-\d\d/g, '2027-01-04')
        .replace(/(?<=2027-01-04[T ])\d\d:\d\d[\d:.]*/g, '09:30');
      blocks.push(`${head}\n${shown.trimEnd()}\n\`\`\`\``);
    }
    await expect(text.replace(EXAMPLE, () => blocks.shift())).toMatchFileSnapshot(resolve(path));
  });
});
