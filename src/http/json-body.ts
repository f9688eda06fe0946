import { HttpRefusal } from './refusal.ts';

/** Far above the largest real call, and low enough that parsing cannot stall other clients. */
const MAX_VALUES = 50_000;
const PARSE_ERROR = -32_700;
const [QUOTE, BACKSLASH, COMMA] = [0x22, 0x5c, 0x2c];
const utf8 = new TextDecoder('utf-8', { fatal: true });

function endOfString(body: Buffer, start: number): number {
  let index = start + 1;
  while (index < body.length && body[index] !== QUOTE) index += body[index] === BACKSLASH ? 2 : 1;
  return index;
}

function assertWithinLimits(body: Buffer, maxDepth: number): void {
  let depth = 0;
  let values = 0;
  for (let index = 0; index < body.length; index++) {
    const byte = body[index]!;
    if (byte === QUOTE) index = endOfString(body, index);
    else if (byte === 0x5d || byte === 0x7d) depth--;
    else if ((byte === 0x5b || byte === 0x7b) && ++depth > maxDepth) {
      throw new HttpRefusal(
        400,
        `The request is nested more than ${maxDepth} deep (MCP_MAX_JSON_DEPTH). Flatten it.`,
      );
    } else if (byte === COMMA && ++values > MAX_VALUES) {
      throw new HttpRefusal(413, `The request holds more than ${MAX_VALUES} values. Send less at a time.`);
    }
  }
}

/** Refuses what is too deep or too wide before anything is built from it. */
export function parseJsonBody(body: Buffer, maxDepth: number): unknown {
  assertWithinLimits(body, maxDepth);
  try {
    return JSON.parse(utf8.decode(body));
  } catch {
    // The parser's own message would quote the body.
    throw new HttpRefusal(
      400,
      'The body is not valid JSON in UTF-8. Send one JSON-RPC message.',
      PARSE_ERROR,
    );
  }
}
