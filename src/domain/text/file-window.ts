import { isUtf8 } from 'node:buffer';
import { invalidArgument } from '../../errors/errors.ts';
import type { Guard } from '../../gate/tool.ts';
import { alreadyMasked, cutToFit, type Fields } from '../../replies/replies.ts';
import {
  afterLines,
  countLines,
  hasLineOver,
  LineSplitter,
  UNSAFE_CHARACTERS,
  withoutCutEnd,
} from './lines.ts';
import { type KeptText, MAX_CHARACTERS, TextAllowance } from './text-allowance.ts';

/** A plot in a notebook, or a data: URL. */
const EMBEDDED_DATA = /(;base64,|"image\/[\w.+-]+": ?")[\w+/=\\]{999,}[\w+/=]/g;
const UTF_16_MARKS = new Map([
  [0xfffe, 'utf-16le'],
  [0xfeff, 'utf-16be'],
]);
const utf8 = new TextEncoder();
const encoded = Buffer.allocUnsafeSlow(64 * 1024);

const NOTES = {
  overlong: 'Only the first 2 MB of a line can be read.',
  embedded: 'Embedded data is stepped over. Ask for its line alone to see it.',
  undecodable: 'Bytes that are not UTF-8 are shown as \uFFFD.',
  utf16: 'The file is UTF-16.',
};

export interface LineRange {
  from: number;
  to: number;
  /** Where to start in the first line, for one that is longer than a reply. */
  column: number;
}

export const WHOLE_FILE: LineRange = { from: 1, to: Infinity, column: 1 };

/** Takes `#L10-40`, `#L10-L40`, `#L10`, `#L10-` or `#L1C9000-` off the end of a path. */
export function splitRange(typed: string): { path: string; range: LineRange } {
  const match = /#L(\d{1,9})(?:C(\d{1,9}))?(?: ?([-–:]) ?L?(\d{1,9})?)?\s*$/i.exec(typed);
  if (!match) return { path: typed, range: WHOLE_FILE };
  const [, first, column = 1, dash, last] = match;
  const from = Math.max(1, Number(first));
  const to = dash ? Number(last ?? Infinity) : from;
  if (to < from) throw invalidArgument(`The range ${match[0]} ends before it starts. Write it as #L10-40.`);
  return { path: typed.slice(0, match.index), range: { from, to, column: Math.max(1, Number(column)) } };
}

/** A range of a streamed file. All that precedes it is masked too, so a secret that starts there stays masked. */
export class FileWindow {
  readonly #range: LineRange;
  readonly #mask: ReturnType<Guard['lineMasker']>;
  readonly #splitter: LineSplitter;
  readonly #kept: KeptText;
  /** Null for UTF-8, and undefined until the first chunk. */
  #utf16: InstanceType<typeof TextDecoder> | null | undefined;
  #linesSeen = 0;
  #stopped = false;
  #isText = true;
  #overlong = false;
  #hasEmbedded = false;
  #hasUndecodable = false;
  #whyEmpty: string | undefined;

  /** The windows of one call share an allowance, in the order in which they are made. */
  constructor(range: LineRange, guard: Guard, allowance = new TextAllowance()) {
    this.#range = range;
    this.#mask = guard.lineMasker();
    this.#splitter = new LineSplitter((lines, ending) => this.#take(lines, ending), allowance.countMemory);
    this.#kept = allowance.open();
  }

  /** False when enough has been read. */
  readonly push = (chunk: Buffer): boolean => {
    // One chunk more than needed tells whether the file ends here, and keeps the connection if it does.
    this.#stopped = this.#linesSeen >= this.#range.to || this.#kept.isCut;
    if (this.#stopped) return false;
    if (this.#utf16 === undefined) {
      const encoding = UTF_16_MARKS.get((chunk[0]! << 8) | chunk[1]!);
      this.#utf16 = encoding ? new TextDecoder(encoding) : null;
    }
    const bytes = this.#utf16 ? Buffer.from(this.#utf16.decode(chunk, { stream: true })) : chunk;
    if (bytes.includes(0)) this.#isText = false;
    return this.#isText && this.#splitter.push(bytes);
  };

  /** The same for text that is already here. Only as much of it is encoded as is read. */
  pushText(text: string): void {
    for (let rest = text; rest !== '' && !this.#stopped && this.#isText;) {
      const { read, written } = utf8.encodeInto(rest.slice(0, encoded.length + 1), encoded);
      this.push(encoded.subarray(0, written));
      rest = rest.slice(read);
    }
  }

  end(whyEmpty?: string): this {
    this.#whyEmpty = whyEmpty;
    if (!this.#stopped && this.#isText) this.#splitter.end();
    else this.#splitter.discard();
    return this;
  }

  #take(lines: Buffer, ending: string | undefined): boolean {
    const { from, to, column } = this.#range;
    const raw = lines.toString();
    const count = countLines(raw);
    const before = this.#linesSeen;
    this.#linesSeen += count;
    const isWanted = this.#linesSeen >= from && before < to;
    // A line of megabytes can hold a million markers, and of those few are kept.
    const shown = count > 1 ? Infinity : column + MAX_CHARACTERS + UNSAFE_CHARACTERS;
    let text = this.#mask(raw, isWanted ? shown : 0);
    if (ending !== undefined) {
      this.#mask(ending);
      text = `${withoutCutEnd(text.replace(/\n$/, ''))}\n`;
    }
    if (!isWanted) return true;
    if (from !== to && hasLineOver(text, 1000)) {
      const shorter = text.replace(EMBEDDED_DATA, '$1[masked:embedded-data]');
      this.#hasEmbedded ||= shorter.length < text.length;
      text = shorter;
    }
    let start = afterLines(text, from - 1 - before);
    if (before < from && column > 1)
      start = Math.min(start + column - 1, afterLines(text, from - before) - 1);
    this.#overlong ||= ending !== undefined && before >= from - 1;
    this.#hasUndecodable ||= !isUtf8(lines);
    this.#kept.add(text, start, to >= this.#linesSeen ? text.length : afterLines(text, to - before));
    return true;
  }

  /** What was kept, masked. Empty for a file that is not text. */
  get text(): string {
    return this.#isText ? this.#kept.text : '';
  }

  /** Whether `text` holds all of the range. */
  get isWhole(): boolean {
    return !this.#isText || !this.#kept.isCut;
  }

  /** The reply's fields for `shown`, a start of `text`, and the range that is left to ask for. */
  view(shown: string): { fields: Fields; rest?: string } {
    if (!this.#isText)
      return { fields: { note: 'Not UTF-8 text but binary, so it is not shown and cannot be edited.' } };
    const { from, to, column } = this.#range;
    if (this.#linesSeen < from)
      return {
        fields: {
          note:
            this.#whyEmpty ??
            (from === 1 ? 'The file is empty.' : `The file has only ${this.#linesSeen} lines.`),
        },
      };
    const isAll = this.isWhole && shown.length === this.text.length;
    const last = isAll ? Math.min(to, this.#linesSeen) : from + countLines(shown) - 1;
    const notes = [
      this.#overlong && last === from && NOTES.overlong,
      this.#hasEmbedded && shown.includes('[masked:embedded-data]') && NOTES.embedded,
      this.#hasUndecodable && shown.includes('\uFFFD') && NOTES.undecodable,
      this.#utf16 && NOTES.utf16,
    ];
    const fields: Fields = {
      lines: `${from}-${last}${this.#stopped ? '' : ` of ${this.#linesSeen}`}`,
      note: notes.filter(Boolean).join(' ') || undefined,
      content: alreadyMasked(shown),
    };
    if (isAll && (!this.#stopped || last >= to)) return { fields };
    const next = shown.endsWith('\n') ? `${last + 1}` : `${last}C${column + shown.length}`;
    return { fields, rest: `#L${next}-${to === Infinity ? '' : to}` };
  }

  within(tokens: number): { fields: Fields; rest?: string } {
    return this.view(cutToFit(this.text, tokens));
  }
}
