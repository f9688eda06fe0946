import { once } from 'node:events';
import { createInterface } from 'node:readline';
import { Pool } from 'undici';
import type { Program } from './process.ts';

/** The latest revision that both servers speak. */
export const PROTOCOL = '2025-11-25';

export type Args = Record<string, unknown>;
export type ToolCall = [tool: string, args: Args];
export type Headers = Record<string, string>;

export interface Answer {
  id?: number;
  result?: { content?: { text?: string }[]; isError?: boolean; tools?: Args[] };
  error?: { message: string };
}

export interface Outcome {
  text: string;
  failed: boolean;
}

/** Calls a tool and gives its text. Throws if the call failed. */
export type Call = (tool: string, args: Args) => Promise<string>;

export const HELLO = {
  protocolVersion: PROTOCOL,
  capabilities: {},
  clientInfo: { name: 'bench', version: '1' },
};

export const message = (method: string, params: Args, id?: number): string =>
  JSON.stringify({ jsonrpc: '2.0', id, method, params });

export function outcomeOf({ result, error }: Answer): Outcome {
  const text = error?.message ?? result?.content?.map((part) => part.text ?? '').join('\n') ?? '';
  return { text, failed: !result || result.isError === true };
}

/** The server said that the call failed, as opposed to giving a wrong reply. */
export class CallFailed extends Error {}

function textOf(tool: string, { text, failed }: Outcome): string {
  if (failed) throw new CallFailed(`${tool} failed: ${text.slice(0, 600)}`);
  return text;
}

/** A bare MCP client, which costs the shared machine less than the SDK's. Callers take turns. */
export class HttpClient {
  readonly #pool: Pool;
  readonly callers: Headers[];
  #id = 0;
  #turn = 0;

  constructor(origin: string, callers: Headers[]) {
    this.#pool = new Pool(origin);
    this.callers = callers.map((caller) => ({
      'content-type': 'application/json',
      accept: 'application/json, text/event-stream',
      'mcp-protocol-version': PROTOCOL,
      ...caller,
    }));
  }

  #nextCaller(): Headers {
    return this.callers[this.#turn++ % this.callers.length]!;
  }

  async post(body: string, headers = this.#nextCaller()): Promise<{ status: number; text: string }> {
    const response = await this.#pool.request({ path: '/mcp', method: 'POST', headers, body });
    const session = response.headers['mcp-session-id'];
    if (typeof session === 'string') headers['mcp-session-id'] = session;
    return { status: response.statusCode, text: await response.body.text() };
  }

  async request(method: string, params: Args, headers?: Headers): Promise<Answer> {
    const id = ++this.#id;
    const { status, text } = await this.post(message(method, params, id), headers);
    if (status !== 200) return { error: { message: `HTTP ${status}: ${text}` } };
    const answer = JSON.parse(
      text.startsWith('{') ? text : text.slice(text.indexOf('data: {') + 6),
    ) as Answer;
    if (answer.id !== id) throw new Error(`Request ${id} got the answer to ${answer.id}.`);
    return answer;
  }

  /** The handshake, for each caller. */
  async initialize(): Promise<void> {
    for (const caller of this.callers) {
      textOf('initialize', outcomeOf(await this.request('initialize', HELLO, caller)));
      await this.post(message('notifications/initialized', {}), caller);
    }
  }

  attempt = async (name: string, args: Args): Promise<Outcome> =>
    outcomeOf(await this.request('tools/call', { name, arguments: args }));

  call: Call = async (tool, args) => textOf(tool, await this.attempt(tool, args));

  close(): Promise<void> {
    return this.#pool.destroy();
  }
}

/** A bare MCP client on a program's standard input and output. */
export class StdioClient {
  readonly #program: Program;
  readonly #waiting = new Map<number | undefined, (answer: Answer) => void>();
  readonly #died: Promise<never>;
  #id = 0;

  constructor(program: Program) {
    this.#program = program;
    const lines = createInterface(program.child.stdout!).on('line', (line) => {
      const answer = JSON.parse(line) as Answer;
      this.#waiting.get(answer.id)?.(answer);
      this.#waiting.delete(answer.id);
    });
    this.#died = once(lines, 'close').then(() => {
      throw new Error(`The server has died:\n${program.output()}`);
    });
  }

  request(method: string, params: Args): Promise<Answer> {
    const id = ++this.#id;
    const answer = new Promise<Answer>((resolve) => this.#waiting.set(id, resolve));
    this.#program.child.stdin!.write(`${message(method, params, id)}\n`);
    return Promise.race([answer, this.#died]);
  }

  /** The handshake. Gives the server's answer. */
  async initialize(): Promise<Answer> {
    const answer = await this.request('initialize', HELLO);
    textOf('initialize', outcomeOf(answer));
    this.#program.child.stdin!.write(`${message('notifications/initialized', {})}\n`);
    return answer;
  }
}

export async function stdioClient(program: Program): Promise<Call> {
  const client = new StdioClient(program);
  await client.initialize();
  return async (name, args) =>
    textOf(name, outcomeOf(await client.request('tools/call', { name, arguments: args })));
}
