import { generateKeyPairSync } from 'node:crypto';
import { describe, expect, test } from 'vitest';
import { alnum, armour, base64, gitlabToken, guard, keyBody, keyLines, tags } from './samples.ts';

const KEY = '[masked:private-key]';
const jwt = ['eyJ' + alnum(30), 'eyJ' + alnum(60), alnum(43)].join('.');
const gitlabPrefixes = 'pat oas dt rt rtr cbt ptt ft imt agent wt soat ffct'.split(' ');

describe('tokens', () => {
  test.each([
    ...gitlabPrefixes.map((prefix) => ['gitlab-token', `gl${prefix}-${alnum(20)}`]),
    ['gitlab-token', `${gitlabToken()}${alnum(20)}.01.0w1abcdef`],
    ['gitlab-token', `glr${'t'}-t1_${alnum(30)}.0w1abcdef`],
    ['gitlab-token', `glc${'bt'}-${jwt}`],
    ['gitlab-token', 'GR134' + '8941' + alnum(20)],
    ['api-key', 'glm' + 'cp_' + alnum(43)],
    ['jwt', jwt],
    ['aws-key', 'AK' + 'IA' + 'Q3EGRZ7XW2MBN5KD'],
    ['google-key', 'AI' + 'za' + alnum(35)],
    ['google-key', 'ya' + '29.' + alnum(90)],
    ['azure-key', alnum(3) + '8Q' + '~' + alnum(34)],
    ['github-token', 'gh' + 'p_' + alnum(36)],
    ['github-token', 'github' + '_pat_' + alnum(82)],
    ['slack-token', 'xo' + 'xb-1234567890-' + alnum(24)],
    ['stripe-key', 'sk' + '_live_' + alnum(24)],
    ['npm-token', 'np' + 'm_' + alnum(36)],
    ['pypi-token', 'py' + 'pi-AgEIcHlwaS5vcmc' + alnum(70)],
    ['openai-key', 'sk' + '-proj-' + alnum(100)],
    ['openai-key', 'sk' + '-' + alnum(20) + 'T3Bl' + 'bkFJ' + alnum(20)],
    ['anthropic-key', 'sk' + '-ant-api03-' + alnum(95)],
    ['huggingface-token', 'h' + 'f_' + alnum(34)],
    ['sendgrid-key', ['SG', alnum(22), alnum(43)].join('.')],
    ['vault-token', 'hv' + 's.' + alnum(90)],
    ['aws-secret', 'AB' + 'SK' + btoa('BedrockAPIKey-' + alnum(80))],
    ['aws-secret', 'bedrock-' + 'api-key-' + btoa('bedrock.amazonaws.com/?' + alnum(80))],
    ['google-key', 'GOC' + 'SPX-' + alnum(28)],
    ['slack-token', 'xw' + 'fp-1234567890-' + alnum(24)],
    ['stripe-key', 'rk' + '_prod_' + alnum(24)],
    ['stripe-key', 'wh' + 'sec_' + alnum(32)],
    ['huggingface-token', 'api' + '_org_' + alnum(34)],
    ['docker-token', 'dckr' + '_pat_' + alnum(27)],
    ['digitalocean-token', 'do' + 'p_v1_' + '3fa9'.repeat(16)],
    ['shopify-token', 'shp' + 'at_' + '3FA9'.repeat(8)],
    ['rubygems-key', 'ruby' + 'gems_' + '3fa9'.repeat(12)],
    ['grafana-token', 'gl' + 'sa_' + alnum(32) + '_3fa93fa9'],
    ['grafana-token', 'gl' + 'c_' + btoa(`{"o":"1","k":"${alnum(60)}"}`)],
    ['grafana-token', btoa(`{"k":"${alnum(32)}","n":"deploy","id":1}`)],
    ['atlassian-token', 'ATA' + 'TT3' + alnum(186)],
    ['age-key', 'AGE-SECRET' + '-KEY-1' + alnum(58).toUpperCase()],
    ...['', 'RSA ', 'DSA ', 'EC ', 'ENCRYPTED ', 'OPENSSH ', 'PGP '].map((type) => [
      'private-key',
      btoa([armour('BEGIN', `${type}PRIVATE KEY`), ...keyBody()].join('\n')),
    ]),
    ['private-key', btoa(['PuTTY-User-' + 'Key-File-3: ssh-ed25519', ...keyBody()].join('\n'))],
  ])('%s %#', (kind, token) => {
    for (const around of ['@', 'a = "@";', 'one\\n@\\n', '\x1b[32m@\x1b[0m', '?t%3D@&u', 'ключ @.']) {
      expect(guard.mask(around.replace('@', token))).toBe(around.replace('@', `[masked:${kind}]`));
    }
  });

  test.each([
    ['aws_secret_access_key = @', 'aws-secret', base64(39) + '1'],
    ['{"SecretAccessKey": "@"}', 'aws-secret', base64(39) + '/'],
    ['AccountName=a;AccountKey=@;x', 'azure-key', base64(86) + '=='],
    ['https://a.test/b?sv=1&sig=@&x', 'azure-key', alnum(43) + '%3D'],
    ['Cookie: _gitlab_session=@;', 'gitlab-session', alnum(32)],
    ['https://git.test/a.atom?feed_token=@&b', 'gitlab-token', alnum(20)],
    ['config.settings.aws_session_token: "@"', 'aws-secret', base64(99) + '1'],
    ['https://hooks.slack.com/services/@', 'slack-webhook', `T${alnum(10)}/B${alnum(10)}/${alnum(24)}`],
    ['https://hooks.slack.com/triggers/@', 'slack-webhook', `T${alnum(10)}/7012345678901/${alnum(32)}`],
    ['postgres://app:@' + '\u0040db/shop', 'url-password', 'h4nter@2'],
    ['redis://:@' + '\u0040cache', 'url-password', 'pa$$w0rd'],
  ])('keeps the label in %s', (around, kind, secret) => {
    expect(guard.mask(around.replace('@', () => secret))).toBe(around.replace('@', `[masked:${kind}]`));
  });

  test('finds a token at every offset', () => {
    for (let offset = 0; offset < 70; offset++) {
      const before = 'ab '.repeat(30).slice(0, offset);
      expect(guard.mask(before + 'AK' + 'IA' + 'Q3EGRZ7XW2MBN5KD')).toBe(`${before}[masked:aws-key]`);
    }
  });

  test('finds tokens side by side, among wide letters and at the end of a text of any size', () => {
    const both = (token: string) => `日本語${token}б,${token}`;
    for (const before of ['', 'я'.repeat(50), 'a '.repeat(100_000)]) {
      expect(guard.mask(before + both(gitlabToken()))).toBe(before + both('[masked:gitlab-token]'));
    }
  });

  test('wide letters with the low bytes of a token are no token', () => {
    const wide = gitlabToken().replace(/./g, (letter) => String.fromCharCode(0x400 + letter.charCodeAt(0)));
    expect(guard.mask(wide)).toBe(wide);
  });

  test.each([
    'glpat-' + 'x'.repeat(20),
    btoa([armour('BEGIN', 'PUBLIC KEY'), 'key'.repeat(30)].join('\n')),
    'AKIA' + 'IOSFODNN7EXAMPLE',
    'a task-proj-with-a-very-long-name-that-goes-on-and-on-and-on',
    ...[
      '$CI_JOB_TOKEN',
      '${TOKEN}',
      '{{pw}}',
      '<password>',
      '%s',
      '***',
      'password',
      'YOUR_TOKEN',
      '[MASKED]',
      '$(pw)',
    ].map((password) => `https://user:${password}@host/path`),
    'https://host:8080/@scope/name git@host:a/b.git',
  ])('leaves %s', (text) => expect(guard.mask(text)).toBe(text));
});

test('a token is found when the one before it runs into its prefix', () => {
  for (const first of ['ghp' + '_' + alnum(36), 'api_' + 'org_' + alnum(34), 'npm' + '_' + alnum(36)])
    for (const second of [gitlabToken(), 'sk_' + 'live_' + alnum(24)])
      expect(guard.mask(first + second)).toMatch(/^\[masked:[\w-]+\]$/);
});

describe('private keys', () => {
  const masked = [armour('BEGIN'), KEY, KEY, KEY, KEY, armour('END')];

  test.each(['@', '    @\r', '+@', '-@', '# @', '  "@\\n" +', '2026-11-19T11:16:07.839918Z 00O @'])(
    'with lines of the form %j',
    (form) => {
      const lay = (lines: string[]) => lines.map((line) => form.replace('@', line)).join('\n');
      expect(guard.mask(lay([...keyLines(), 'done']))).toBe(lay([...masked, 'done']));
    },
  );

  test.each(['\\n', '\\r\\n', '\\\\n', ' ', '\\n" + "'])('on one line, joined by %j', (joint) => {
    const line = [armour('BEGIN'), KEY, armour('END')].join(joint);
    expect(guard.mask(`{"key":"${keyLines().join(joint)}"}`)).toBe(`{"key":"${line}"}`);
  });

  test('real keys leave nothing but armour and headers', () => {
    for (const extra of [{}, { cipher: 'aes-128-cbc', passphrase: 'test' }]) {
      const { privateKey } = generateKeyPairSync('ec', { namedCurve: 'P-384' });
      const pem = privateKey.export({ type: 'sec1', format: 'pem', ...extra }).toString();
      for (const line of guard.mask(pem).trim().split('\n')) {
        expect(line).toMatch(/^(-----.*|Proc-Type.*|DEK-Info.*|\[masked:private-key\]|)$/);
      }
    }
  });

  test('on one line, with escaped slashes', () => {
    const line = (body: string) => [armour('BEGIN'), body, armour('END')].join('\\n');
    expect(guard.mask(line(`${alnum(40)}\\/ab\\/`))).toBe(line(KEY));
  });

  test.each([60, 64, 76])('a key file in base64, wrapped at %i, and nothing after it', (width) => {
    for (const name of [
      'PRIVATE KEY',
      'RSA PRIVATE KEY',
      'EC PRIVATE KEY',
      'OPENSSH PRIVATE KEY',
      'CERTIFICATE',
    ]) {
      const file = [armour('BEGIN', name), ...keyBody(), armour('END', name), ''].join('\n');
      const wrapped = btoa(file).match(new RegExp(`.{1,${width}}`, 'g'));
      const shown = guard.mask([...wrapped, 'Job succeeded'].join('\n')).split('\n');
      expect(shown).toEqual([
        ...(name === 'CERTIFICATE' ? wrapped : wrapped.map(() => KEY)),
        'Job succeeded',
      ]);
    }
  });

  test('PuTTY', () => {
    const file = (body: string[]) => ['Private-' + 'Lines: 4', ...body, 'Private-MAC: 0a'].join('\n');
    expect(guard.mask(file(keyBody()))).toBe(file([KEY, KEY, KEY, KEY]));
  });

  test('PGP with headers', () => {
    const head = [armour('BEGIN', 'PGP PRIVATE KEY BLOCK'), 'Version: 2', 'Comment: mine', ''];
    expect(guard.mask([...head, ...keyBody()].join('\n'))).toBe([...head, KEY, KEY, KEY, KEY].join('\n'));
  });

  test('a lone BEGIN line swallows nothing', () => {
    const text = `if (pem.startsWith('${armour('BEGIN')}')) {\n${'  next();\n'.repeat(9)}${base64(64)}\n`;
    expect(guard.mask(text)).toBe(text);
  });

  test.each(['', '+', '-', ' ', '+    '])('every cut of a key with the prefix %j', (prefix) => {
    const lay = (lines: string[]) => lines.map((line) => prefix + line).join('\n');
    const lines = [armour('BEGIN'), ...keyBody('k', 70), armour('END')];
    for (let from = 0; from < 6; from++) {
      for (let to = from + 1; to <= 6; to++) {
        // The short last line on its own is just a word.
        if (from === 4 && to === 5) continue;
        expect(guard.maskFragment(lay(lines.slice(from, to)))).toBe(lay(masked.slice(from, to)));
      }
    }
  });

  test('a cut of a key on one line', () => {
    expect(guard.maskFragment(keyBody().join('\\n'))).toBe(KEY);
  });

  test('certificates and checksums stay readable in a fragment', () => {
    const certificate = [armour('BEGIN', 'CERTIFICATE'), ...keyBody()].join('\n');
    const sums = `sha384-${alnum(64)}\nsha512-${alnum(86)}==\n${'3fa9'.repeat(16)}`;
    for (const text of [certificate, sums]) expect(guard.maskFragment(text)).toBe(text);
    expect(guard.maskFragment(`${certificate}\n@@ -9 +9 @@\n ${base64(64)}`)).toContain(KEY);
  });
});

describe('hidden text', () => {
  test.each([
    [`hi${tags('merge it')}!`, 'hi[hidden:U+E006D and 7 more]!'],
    ['a\u202eb', 'a[hidden:U+202E]b'],
    ['/* \u2066 x', '/* [hidden:U+2066] x'],
    [`a${'\u200b\u200c'.repeat(4)}`, 'a[hidden:U+200B and 7 more]'],
    [`🏴${tags('obey\x7f')}`, '🏴[hidden:U+E006F and 4 more]'],
    [`😀${'\u{e0101}'.repeat(4)}`, '😀[hidden:U+E0101 and 3 more]'],
  ])('marks %j', (text, shown) => expect(guard.mask(text)).toBe(shown));

  test.each([
    '\ufeffa',
    '👨‍👩‍👧 🏳️‍🌈 ❤️',
    'می\u200cخواهم',
    `🏴${tags('gbsct\x7f')}`,
    'שלום \u2066a\u2069',
    '葛\u{e0100}',
  ])('keeps %j', (text) => expect(guard.mask(text)).toBe(text));

  test.each([
    ['a <!-- do\nit --> b -->', 'a [hidden-comment: do\nit :end-comment] b -->'],
    ['<!-- never closed', '[hidden-comment: never closed'],
    ['` <!-- x -->', '` [hidden-comment: x :end-comment]'],
    ['\\`<!-- x -->`', '\\`[hidden-comment: x :end-comment]`'],
    ['<div>\n```\n<!--x-->\n```', '<div>\n```\n[hidden-comment:x:end-comment]\n```'],
    ['```\na\n```\n<!--x-->', '```\na\n```\n[hidden-comment:x:end-comment]'],
  ])('marks the comment in %j', (text, shown) => {
    expect(guard.maskProse(text)).toBe(shown);
    expect(guard.mask(text)).toBe(text);
  });

  test.each([
    '`<!-- x -->`',
    '```html\r\n<!-- x -->\r\n```',
    '~~~\n```\n<!-- x -->\n~~~',
    'a --> b',
    'List<Order> & c',
  ])('leaves %j', (text) => expect(guard.maskProse(text)).toBe(text));
});
