import { job, lists, says } from './checks.ts';
import { chores, edited, lineOf } from './data.ts';

export const CODE = [
  job('why-this-line', 'httpx', async (p) => {
    const path = 'httpx/_config.py';
    await p.push(
      'main',
      await edited(p, path, 'connections=20)', 'connections=6)'),
      'Tune the pool\n\nThe Brennock gateway bans clients that hold more than eight idle sockets.',
      'carol',
    );
    await p.push(
      'main',
      await edited(p, path, 'REDIRECTS = 20', 'REDIRECTS = 12'),
      'Lower the limits\n\nLogin loops took too long to fail.',
    );
    await chores(p, 6);
    return {
      request: `${p.url}/-/blob/main/${path}#L${await lineOf(p, path, 'DEFAULT_LIMITS =')} who made keepalive this low, and why?`,
      check: (answer) => says(answer, 'carol', 'Brennock'),
      solve: () => 'Carol did: the Brennock gateway bans clients with over eight idle sockets.',
    };
  }),

  job('find-setting', 'flask', async (p) => {
    await p.push(
      'main',
      {
        'src/flask/_site.py':
          'import os\n\nPREFIX = "ACME_WEB_"\n\n\ndef setting(name: str, default: int) -> int:\n    return int(os.environ.get(PREFIX + name, default))\n',
        'src/flask/_watchdog.py':
          'from ._site import setting\n\nBUDGET_MS = setting("LAG_BUDGET", 1750)\nKILL_MS = setting("HARD_LIMIT", 45000)\n\n\ndef report(app, path: str, elapsed_ms: int) -> None:\n    if elapsed_ms > KILL_MS:\n        app.logger.error("request abandoned: %s", path)\n    elif elapsed_ms > BUDGET_MS:\n        app.logger.warning("sluggish request: %s took %dms", path, elapsed_ms)\n',
        'docs/operations.rst':
          'Operations\n==========\n\nPage the service owner if "sluggish request" is logged over 500 times an hour.\n',
      },
      'Add site defaults',
    );
    await chores(p, 4);
    return {
      request:
        'Our flask keeps logging "sluggish request" warnings. What\'s the threshold and which env var changes it?',
      check: (answer) => says(answer, 'ACME_WEB_LAG_BUDGET', /1[,. ]?75/),
      solve: () => '1750 ms, set by ACME_WEB_LAG_BUDGET.',
    };
  }),

  job('first-release-with-commit', 'requests', async (p) => {
    const tag = (name: string): Promise<unknown> =>
      p.api('POST', 'repository/tags', { tag_name: name, ref: 'main' });
    await chores(p, 2);
    await tag('v2.32.6');
    await chores(p, 1, 2);
    await tag('v2.32.8');
    const sha = await p.push(
      'main',
      await edited(p, 'src/requests/adapters.py', 'POOLSIZE = 10', 'POOLSIZE = 24'),
      'Stop starving the worker threads of connections',
    );
    for (const [i, name] of ['v2.32.11', 'v2.33.0', 'v2.33.1'].entries()) {
      await chores(p, 2, 3 + i * 2);
      await tag(name);
    }
    return {
      request: `Did ${p.url}/-/commit/${sha} ship yet? I need the earliest version that has it.`,
      check: (answer) => says(answer, '2.32.11'),
      solve: () => 'Yes, first in v2.32.11.',
    };
  }),

  job('who-uses-old-mirror', 'click', async (p, world) => {
    const [old, current] = ['pkgs-legacy.acme.example', 'packages.acme.example'];
    const pip = (host: string): string => `[global]\nindex-url = https://${host}/simple\ntimeout = 30\n`;
    await p.push('main', { 'ci/pip.conf': pip(old) }, 'Use the mirror');
    await p.push('main', { 'ci/pip.conf': pip(current) }, `Move off ${old}`);
    const httpx = await world.addProject('httpx', 'acme/platform/httpx');
    await httpx.push(
      'main',
      { 'scripts/bootstrap': `#!/bin/sh -e\npip install -i https://${old}/simple -r requirements.txt\n` },
      'Add a bootstrap script',
    );
    const express = await world.addProject('express');
    await express.push(
      'main',
      { 'deploy/Containerfile': `FROM node:22\nRUN npm config set registry https://${old}/npm\n` },
      'Add an image',
    );
    return {
      request: `${old} gets switched off on Friday. Which repos under acme still point at it, and in which files?`,
      check: (answer) =>
        lists(answer, [/httpx/, /scripts\/bootstrap/, /express/, /Containerfile/], [/click/]),
      solve: () => 'httpx in scripts/bootstrap, and express in deploy/Containerfile.',
    };
  }),
];
