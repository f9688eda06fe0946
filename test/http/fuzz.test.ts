import fc from 'fast-check';
import { expect, test } from 'vitest';
import { rawRequest } from '../support/raw-http.ts';
import { toolCall, useStack } from '../support/stack.ts';

const stack = useStack();
/** `FUZZ_RUNS=100000 npx vitest run test/http/fuzz.test.ts` is the full run. */
const RUNS = Number(process.env.FUZZ_RUNS ?? 2000);

const AWKWARD = [
  '',
  ' ',
  '..',
  '../..',
  '%',
  '%2F',
  '%00',
  '\0',
  '\ud800',
  '/',
  '//',
  '#L0',
  '#L9-1',
  '-1',
  '1e99',
  '[',
  '{}',
  '__proto__',
  'constructor',
  'http://',
  'a@b:',
  '1~2~3~',
  '9~0~0~9-',
  'x'.repeat(3000),
  '日本語',
  '\r\n',
  '*',
  'HEAD',
];
const PLAUSIBLE = [
  'acme/shop',
  'main',
  'README.md',
  'src',
  'discount-codes',
  'v1.0.0',
  'bug',
  'alice',
  'home',
  'a'.repeat(40),
  '2027-01-31',
];
const junk = fc.oneof(
  fc.constantFrom(...AWKWARD),
  fc.jsonValue({ maxDepth: 2 }),
  fc.string({ unit: 'binary', maxLength: 20 }),
);
const headerText = fc.string({
  unit: fc.integer({ min: 32, max: 255 }).map((code) => String.fromCharCode(code === 127 ? 32 : code)),
  maxLength: 40,
});

/** Mostly what the schema asks for, so that the junk reaches the tool. */
function valueFor(schema, name = '') {
  if (name === 'project') return fc.oneof({ weight: 12, arbitrary: fc.constant('acme/shop') }, junk);
  const fitting = {
    string: () => (schema.enum ? fc.constantFrom(...schema.enum) : fc.constantFrom(...PLAUSIBLE, ...AWKWARD)),
    integer: () => fc.oneof(fc.integer({ min: 1, max: 3 }), fc.maxSafeInteger()),
    number: () => fc.double(),
    boolean: () => fc.boolean(),
    array: () => fc.array(valueFor(schema.items), { maxLength: 3 }),
    object: () =>
      fc.record(
        Object.fromEntries(
          Object.entries(schema.properties ?? {}).map(([key, each]) => [key, valueFor(each, key)]),
        ),
        { requiredKeys: schema.required ?? [] },
      ),
  }[schema.type]();
  return fc.oneof({ weight: 10, arbitrary: fitting }, junk);
}

function damaged(text: string) {
  return fc
    .tuple(fc.nat(text.length), fc.nat(3), headerText)
    .map(([at, cut, insert]) => text.slice(0, at) + insert + text.slice(at + cut + 1));
}

test(
  `${RUNS} seeded malformed requests and tokens give no crash and no 500`,
  { timeout: 60_000 + RUNS * 50 },
  async () => {
    const { server } = stack;
    const token = await server.token();
    const { tools } = await stack.client.listTools();
    // The company must outlast the run.
    const kept = tools.filter(
      ({ name }) => !['delete_project', 'archive_project', 'create_project'].includes(name),
    );
    const calls = fc.oneof(
      ...kept.map(({ name, inputSchema }) => valueFor(inputSchema).map((args) => toolCall(name, args))),
    );
    const methods = fc.constantFrom(
      'initialize',
      'ping',
      'tools/list',
      'tools/call',
      'prompts/get',
      'server/discover',
      'subscriptions/listen',
      'notifications/cancelled',
    );
    const message = fc.record(
      {
        jsonrpc: fc.oneof({ weight: 5, arbitrary: fc.constant('2.0') }, junk),
        id: fc.oneof({ weight: 3, arbitrary: fc.nat(3) }, junk),
        method: fc.oneof({ weight: 5, arbitrary: methods }, junk),
        params: fc.oneof(
          junk,
          fc.dictionary(fc.constantFrom('name', 'arguments', '_meta', 'requestId', 'cursor', 'task'), junk),
        ),
      },
      { requiredKeys: ['jsonrpc'] },
    );
    const names = fc.constantFrom(
      'accept',
      'content-type',
      'origin',
      'mcp-protocol-version',
      'mcp-method',
      'mcp-name',
      'traceparent',
      'user-agent',
      'x-forwarded-for',
    );
    const whoami = JSON.stringify(toolCall('whoami'));
    const request = fc.oneof(
      fc.record({ body: calls.map((call) => JSON.stringify(call)) }),
      fc.record({
        body: fc
          .oneof(message, fc.array(message, { maxLength: 3 }), junk)
          .map((body) => JSON.stringify(body)),
      }),
      fc.record({
        body: fc.oneof(
          damaged(whoami),
          fc.uint8Array().map((bytes) => Buffer.from(bytes)),
        ),
      }),
      fc.record({
        body: fc.constant(whoami),
        headers: fc.dictionary(names, fc.oneof(headerText, fc.constant('2026-07-28'))),
      }),
      fc.record({
        body: fc.constant(whoami),
        headers: fc.record({ authorization: fc.oneof(damaged(`Bearer ${token}`), headerText) }),
      }),
    );

    const faults = [];
    for (const { body, headers } of fc.sample(request, { seed: 2027, numRuns: RUNS })) {
      server.logs.length = 0;
      const { status, text } = await rawRequest(
        server.url,
        'POST',
        { 'content-type': 'application/json', authorization: `Bearer ${token}`, ...headers },
        body,
      );
      const logged = server.logs.join('');
      if (status >= 500 || logged.includes('"fault"') || (text + logged).includes(token))
        faults.push({ body: String(body).slice(0, 500), headers, status, logged });
    }
    expect(faults.slice(0, 5)).toEqual([]);
    await stack.ok('whoami');
  },
);
