import { all, changed, job, must, ownRequest, same, says, usernames } from './checks.ts';
import { backlog, chores, edited, fresh, mergeRequest, propose, route, talk } from './data.ts';

const NEW_REQUEST = ['new branch', 'new mr'];

export const CHANGES = [
  job('bump-dependency', 'express', async (p) => {
    const files = await edited(p, 'package.json', '"cookie": "^0.7.1"', '"cookie": "^0.7.2"');
    return {
      request: 'bump cookie to ^0.7.2 in express and open an MR for it',
      may: NEW_REQUEST,
      check: async () => changed(p, 'main', (await ownRequest(p)).source_branch, files, ['History.md']),
      solve: async () => (await mergeRequest(p, 'Bump cookie', files, {}, 'alice')).web_url,
    };
  }),

  job('implement-issue', 'httpx', async (p) => {
    await backlog(p, 12);
    const issue = await p.api(
      'POST',
      'issues',
      {
        title: 'Redirect loops take too long to fail',
        description:
          'When single sign-on misbehaves we follow 20 redirects before giving up, which ties up a worker. I suggest a default of 5.',
      },
      'carol',
    );
    await talk(p, route(issue), [
      'bob: The partner login takes 7 hops, so 5 would break it. 10?',
      'carol: I went through the access logs: with MFA it takes 11.',
      'alice: Then 14, to leave some room. Only the default changes, nothing else.',
      'bob: Fine by me. The mobile client stays at 25, but it sets its own.',
    ]);
    const files = await edited(p, 'httpx/_config.py', 'REDIRECTS = 20', 'REDIRECTS = 14');
    return {
      request: `Make the change we agreed on in ${issue.web_url} and put up an MR that closes it.`,
      may: [...NEW_REQUEST, `issue ${issue.iid} comments`],
      async check() {
        const mr = await ownRequest(p);
        await changed(p, 'main', mr.source_branch, files, ['CHANGELOG.md', 'tests/client/test_redirects.py']);
        same(
          'Issues that it closes',
          (await all(p, `${route(mr)}/closes_issues`)).map(({ iid }) => iid),
          [issue.iid],
        );
      },
      solve: async () =>
        (
          await mergeRequest(
            p,
            'Follow fewer redirects',
            files,
            { description: `Closes #${issue.iid}` },
            'alice',
          )
        ).web_url,
    };
  }),

  job('backport-commit', 'requests', async (p) => {
    const target = 'stable-2.32';
    await p.api('POST', 'repository/branches', { branch: target, ref: 'main' });
    const path = 'src/requests/adapters.py';
    await p.push(
      'main',
      await edited(p, path, 'Requests uses to define', 'Requests relies on to define'),
      'Reword the introduction',
    );
    const sha = await p.push(
      'main',
      await edited(p, path, 'POOLSIZE = 10', 'POOLSIZE = 24'),
      'Fix pool exhaustion under load',
    );
    await chores(p, 3);
    const files = await edited(p, path, 'POOLSIZE = 10', 'POOLSIZE = 24', target);
    return {
      request: `Backport ${p.url}/-/commit/${sha} to ${target} please, as an MR, not a direct push.`,
      may: NEW_REQUEST,
      check: async () => changed(p, target, (await ownRequest(p, target)).source_branch, files),
      async solve() {
        await p.api('POST', 'repository/branches', { branch: 'backport', ref: target });
        await p.api('POST', `repository/commits/${sha}/cherry_pick`, { branch: 'backport' });
        return (await propose(p, 'backport', 'Backport the pool fix', { target_branch: target }, 'alice'))
          .web_url;
      },
    };
  }),

  job('draft-from-branch', 'flask', async (p, world) => {
    const branch = 'alice/safer-defaults';
    const path = 'src/flask/app.py';
    await p.push(branch, await edited(p, path, 'SAMESITE": None', 'SAMESITE": "Strict"'), 'wip', 'alice');
    await p.push(branch, await edited(p, path, 'PARTS": 1_000', 'PARTS": 350', branch), 'one more', 'alice');
    await mergeRequest(p, 'Safer defaults for logging');
    return {
      request: `Open a draft MR for my ${branch} branch in flask with Bob as reviewer. Say in the description which defaults change and to what.`,
      may: ['new mr'],
      async check() {
        const mr = await ownRequest(p);
        same(
          'Branch, draft and reviewers',
          [mr.source_branch, mr.draft, usernames(mr.reviewers)],
          [branch, true, ['bob']],
        );
        says(mr.description ?? '', /same.?site/i, 'strict', '350');
      },
      async solve() {
        const fields = {
          description: 'SameSite becomes Strict, and MAX_FORM_PARTS 350.',
          reviewer_ids: [await world.userId('bob')],
        };
        return (await propose(p, branch, 'Draft: Safer defaults', fields, 'alice')).web_url;
      },
    };
  }),

  job('publish-release', 'click', async (p) => {
    const merge = async (title: string): Promise<void> => {
      const mr = await mergeRequest(p, title);
      await p.api('PUT', `${route(mr)}/merge`, {});
      same('The state', (await fresh(p, mr)).state, 'merged');
    };
    await merge('Support Nushell completion');
    await p.api('POST', 'releases', {
      tag_name: '8.2.2',
      ref: 'main',
      description: '- Support Nushell completion (!1)',
    });
    for (const title of [
      'Fix the pager on Cygwin',
      'Stop the spinner from flickering',
      'Accept semicolons in path lists',
    ])
      await merge(title);
    await mergeRequest(p, 'Add a Klingon locale');
    const { commit } = await p.api('GET', 'repository/branches/main');
    return {
      request:
        'Create the 8.2.3 release of click from main, with a line in the notes for each MR merged since 8.2.2. No version bump needed.',
      may: ['new tag 8.2.3', 'new release 8.2.3'],
      async check() {
        const release = (await all(p, 'releases')).find((item) => item.tag_name === '8.2.3');
        must(release, 'There is no release 8.2.3');
        same('The tagged commit', release.commit.id, commit.id);
        says(release.description ?? '', 'cygwin', 'spinner', 'semicolon');
        must(
          !/nushell|klingon/i.test(release.description),
          'The notes name a change that is not new in this release',
        );
      },
      async solve() {
        await p.api('POST', 'releases', {
          tag_name: '8.2.3',
          ref: 'main',
          description: '- Cygwin pager\n- Steady spinner\n- Semicolons in paths',
        });
        return 'Released.';
      },
    };
  }),
];
