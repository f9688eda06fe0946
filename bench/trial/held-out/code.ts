import { job, question, same } from './scene.ts';

export const CODE = [
  job('why-this-value', 'requests', async (s) => {
    const path = 'src/requests/models.py';
    await s.edit('redirect-limit', path, 'REDIRECT_LIMIT = 30', 'REDIRECT_LIMIT = 7', 'Adjust a default');
    const request = await s.open('redirect-limit', 'Adjust a default', {
      description:
        'The Parcelhawk tracking API redirects in a loop and bans an address after eight hits in a second, so stop at seven.',
    });
    await s.api('PUT', `${request.route}/merge`, {});
    await s.edit(
      'main',
      path,
      'CONTENT_CHUNK_SIZE = 10',
      'CONTENT_CHUNK_SIZE = 64',
      'Read in larger chunks',
      'alice',
    );
    await s.small('Log each redirect');
    const line = (await s.project.read(path)).split('\n').indexOf('DEFAULT_REDIRECT_LIMIT = 7') + 1;
    return question(
      `who changed this and why? ${s.project.url}/-/blob/main/${path}#L${line}`,
      'Bob: Parcelhawk loops, and bans after eight hits.',
      /bob/i,
      /parcelhawk/i,
    );
  }),

  job('bump-dependency', 'express', async (s) => {
    const before = await s.project.read('package.json');
    return {
      request: 'Bump cookie to ^1.0.2 in express (just package.json) and open an MR for it.',
      may: ['new merge_requests', 'new repository/branches'],
      async check() {
        const { source_branch: branch } = await s.proposal();
        same(await s.changedFiles('main', branch), ['package.json'], 'Changed files');
        const text = await s.project.read('package.json', branch);
        same(
          text.trim() === before.replace('"cookie": "^0.7.1"', '"cookie": "^1.0.2"').trim(),
          true,
          'Only the version of cookie changed',
        );
      },
      async solve() {
        await s.edit(
          'bump',
          'package.json',
          '"cookie": "^0.7.1"',
          '"cookie": "^1.0.2"',
          'Bump cookie',
          'alice',
        );
        return (await s.open('bump', 'Bump cookie', {}, 'alice')).web_url;
      },
    };
  }),

  job('backport-fix', 'flask', async (s) => {
    const path = 'src/flask/app.py';
    const [from, to] = ['"MAX_FORM_PARTS": 1_000', '"MAX_FORM_PARTS": 400'];
    await s.project.push(
      'stable-3.1',
      { 'SUPPORT.md': 'This branch takes fixes only.\n' },
      'Start the stable branch',
    );
    await s.edit(
      'main',
      path,
      '"SESSION_COOKIE_SAMESITE": None',
      '"SESSION_COOKIE_SAMESITE": "Lax"',
      'Default to SameSite=Lax',
    );
    await s.edit('form-parts', path, from, to, 'Lower the limit on form parts');
    const request = await s.open('form-parts', 'Lower the limit on form parts');
    await s.api('PUT', `${request.route}/merge`, {});
    const wanted = (await s.project.read(path, 'stable-3.1')).replace(from, to);
    return {
      request: `We need ${request.web_url} on stable-3.1 too. Open a backport MR.`,
      may: ['new merge_requests', 'new repository/branches', `${request.route} comments`],
      async check() {
        const { source_branch: branch } = await s.proposal('stable-3.1');
        same(await s.changedFiles('stable-3.1', branch), [path], 'Changed files');
        const text = await s.project.read(path, branch);

        same(text.trim() === wanted.trim(), true, 'Only the fix is carried over');
      },
      async solve() {
        await s.api('POST', 'repository/branches', { branch: 'backport', ref: 'stable-3.1' });
        await s.edit('backport', path, from, to, 'Lower the limit on form parts', 'alice');
        return (await s.open('backport', 'Backport the form limit', { target_branch: 'stable-3.1' }, 'alice'))
          .web_url;
      },
    };
  }),
];
