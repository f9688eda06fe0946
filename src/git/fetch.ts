import { CodedError, hasCode } from '../errors/errors.ts';
import { malformed, megabytes, tooLarge } from './failures.ts';
import { formatOf, type ObjectFormat, type Objects } from './objects.ts';
import { readPack } from './pack-reader.ts';
import { BAND, DELIMITER, FLUSH, pktLine, pktLines, wordsOf } from './pkt-line.ts';
import type { GitSession, Steps } from './session.ts';

export const MAX_PACK_BYTES = 32 * 2 ** 20;

export interface FetchOptions {
  /** Commits, trees or blobs. What is named here is sent whatever the filter says. */
  wants: string[];
  /** Leaves out this commit and its history. */
  have?: string;
  /** Leaves out the history of the wanted commits. */
  shallow?: boolean;
  /** As for `git rev-list --filter`. */
  filter?: string;
}

/** Sends one command of protocol version 2. It needs no advertisement first, which saves a request. */
async function send(git: GitSession, name: string, format: ObjectFormat, args: string[]): Promise<Buffer> {
  const lines = (texts: string[]): string => texts.map((text) => pktLine(`${text}\n`)).join('');
  const body = lines([`command=${name}`, `object-format=${format}`]) + DELIMITER + lines(args) + FLUSH;
  try {
    return await git.remote({
      service: 'git-upload-pack',
      headers: {
        'content-type': 'application/x-git-upload-pack-request',
        accept: 'application/x-git-upload-pack-result',
        'git-protocol': 'version=2',
      },
      body: Buffer.from(body),
      maxBytes: MAX_PACK_BYTES,
    });
  } catch (error) {
    throw hasCode(error, 'too_large') ? tooLarge(`over ${megabytes(MAX_PACK_BYTES)} packed`) : error;
  }
}

function refusal(said: string): CodedError {
  const code = said.includes('not our ref') ? 'not_found' : 'gitlab_refused';
  return new CodedError(code, `The git server refused: ${said}`, { said });
}

function textOf(line: Buffer): string {
  const text = line.toString().trimEnd();
  if (text.startsWith('ERR ')) throw refusal(wordsOf(line.subarray(4)));
  return text;
}

function* refsIn(reply: Buffer): Steps<Map<string, string>> {
  const refs = new Map<string, string>();
  for (const line of pktLines(reply)) {
    const [, id, name] = /^([\da-f]{40}|[\da-f]{64}) ([^ ]+)/.exec(textOf(line)) ?? [];
    if (!id || !name) throw malformed('a ref is damaged');
    refs.set(name, id);
    yield;
  }
  return refs;
}

/** The ids of the refs whose full names start with a prefix, by name. */
export async function listRefs(
  git: GitSession,
  prefixes: string | string[],
  format: ObjectFormat = 'sha1',
): Promise<Map<string, string>> {
  const args = [prefixes].flat().map((prefix) => `ref-prefix ${checkedRef(prefix)}`);
  return git.run(refsIn(await send(git, 'ls-refs', format, args)));
}

/** The remote knows the rest of the rules. These keep a name from being read as part of the protocol. */
export function checkedRef(name: string): string {
  if (/^[^\0-\x20\x7f]{1,1024}$/.test(name)) return name;
  throw new CodedError('invalid_argument', 'A ref has 1 to 1,024 characters, without spaces or controls.');
}

/** Gathers the pack's pieces at the start of the reply itself, so that it is not held twice. */
function* packIn(reply: Buffer): Steps<Buffer> {
  let length = 0;
  let started = false;
  for (const line of pktLines(reply)) {
    if (!started) started = textOf(line) === 'packfile';
    else if (line[0] === BAND.data) length += line.copy(reply, length, 1);
    else if (line[0] === BAND.error) throw refusal(wordsOf(line.subarray(1)));
    else if (line[0] !== BAND.message) throw malformed('a packet is on no known band');
    yield;
  }
  return reply.subarray(0, length);
}

export async function fetchObjects(git: GitSession, options: FetchOptions): Promise<Objects> {
  const { wants, have, shallow, filter } = options;
  if (wants.length === 0) return new Map();
  const format = formatOf(wants[0]!);
  for (const id of have ? [...wants, have] : wants) formatOf(id);
  const reply = await send(git, 'fetch', format, [
    'no-progress',
    'ofs-delta',
    ...Array.from(new Set(wants), (id) => `want ${id}`),
    ...(have ? [`have ${have}`] : []),
    ...(shallow ? ['deepen 1'] : []),
    ...(filter ? [`filter ${filter}`] : []),
    'done',
  ]);
  return readPack(git, await git.run(packIn(reply)), format);
}

/** The commits and all their trees, without history or files. */
export function fetchTrees(git: GitSession, commits: string[]): Promise<Objects> {
  return fetchObjects(git, { wants: commits, shallow: true, filter: 'blob:none' });
}
