import { HttpRefusal } from './refusal.ts';

/** Far above the largest real call, and low enough that parsing cannot stall other clients. */
const MAX_VALUES = 50_000;
const PARSE_ERROR = -32_700;
const [QUOTE, COMMA] = [0x22, 0x2c];
/** The count is bounded, since each escape takes a place on the pattern's stack. */
const INSIDE_STRING = /[^"\\]*(?:\\.[^"\\]*){0,1000}/sy;
const utf8 = new TextDecoder('utf-8', { fatal: true });

/** A pattern reads a string of megabytes several times faster than a loop. */
function endOfString(text: string, start: number): number {
  INSIDE_STRING.lastIndex = start + 1;
  do INSIDE_STRING.test(text);
  while (INSIDE_STRING.lastIndex < text.length - 1 && text[INSIDE_STRING.lastIndex] !== '"');
  return INSIDE_STRING.lastIndex;
}

function assertWithinLimits(text: string, maxDepth: number): void {
  let depth = 0;
  let values = 0;
  for (let index = 0; index < text.length; index++) {
    const code = text.charCodeAt(index);
    if (code === QUOTE) index = endOfString(text, index);
    else if (code === 0x5d || code === 0x7d) depth--;
    else if ((code === 0x5b || code === 0x7b) && ++depth > maxDepth) {
      throw new HttpRefusal(
        400,
        `The request is nested more than ${maxDepth} deep (MCP_MAX_JSON_DEPTH). Flatten it.`,
      );
    } else if (code === COMMA && ++values > MAX_VALUES) {
      throw new HttpRefusal(413, `The request holds more than ${MAX_VALUES} values. Send less at a time.`);
    }
  }
}

/** Refuses what is too deep or too wide before anything is built from it. */
export function parseJsonBody(body: Buffer, maxDepth: number): unknown {
  try {
    const text = utf8.decode(body);
    assertWithinLimits(text, maxDepth);
    return JSON.parse(text);
  } catch (error) {
    if (error instanceof HttpRefusal) throw error;
    // The parser's own message would quote the body.
    throw new HttpRefusal(
      400,
      'The body is not valid JSON in UTF-8. Send one JSON-RPC message.',
      PARSE_ERROR,
    );
  }
}
