/** Someone's text, shown exactly, between fences. */
export class Block {
  readonly text: string;
  /** `prose` is Markdown that may hide comments. */
  readonly kind: 'whole' | 'prose' | 'masked';
  readonly limit: Limit | undefined;

  constructor(text: string, kind: Block['kind'], limit?: Limit) {
    this.text = text;
    this.kind = kind;
    this.limit = limit;
  }
}

export interface Limit {
  tokens: number;
  /** How to get what was cut. */
  rest: string;
}

/** Masked text that belongs to a table's row. One plain line stands in its cell; other text follows the row, between fences. */
export class RowText extends Block {
  constructor(text: string) {
    super(text, 'masked');
  }
}

/** Someone's text shortened to one line, after it has been masked. */
export class Excerpt {
  readonly text: string;
  readonly characters: number;

  constructor(text: string, characters: number) {
    this.text = text;
    this.characters = characters;
  }
}

type Absent = null | undefined;

export function code(text: string, limit?: Limit): Block {
  return new Block(text, 'whole', limit);
}

/** Only for text that has come straight from the call's guard: it is not masked again. */
export function alreadyMasked(text: string): Block {
  return new Block(text, 'masked');
}

/** Only for text that has come straight from the call's guard. */
export function rowText(text: string): Block {
  return new RowText(text);
}

export function prose(text: string | Absent, limit?: Limit): Block | undefined {
  return text ? new Block(text, 'prose', limit) : undefined;
}

export function excerpt(text: string | Absent, characters: number): Excerpt | undefined {
  return text ? new Excerpt(text, characters) : undefined;
}

/** Absent values and empty texts are left out. A list of flat records becomes a table. */
export type Value = string | number | boolean | Absent | Block | Excerpt | readonly Value[] | Fields;

export interface Fields {
  readonly [name: string]: Value;
}

export interface Reply {
  data: Fields;
  /** What a write changed, for the audit log: `issue #7`. Never contents. */
  changed?: string;
  /** The commit that a write made or acted on, for the audit log. */
  commit?: string;
  image?: { base64: string; mimeType: string };
  /**
   * Answer with another read tool instead, under that tool's own checks. A tool with structured output
   * gives `wrap`, which puts the other's masked text into its own shape.
   */
  forward?: { tool: string; args: Record<string, unknown>; wrap?: (text: string) => Record<string, unknown> };
  /** The job was not finished; `data` says which parts were. */
  failed?: boolean;
}

type Maybe = string | null | undefined;

export function day(timestamp: Maybe): string | undefined {
  return timestamp?.slice(0, 10);
}

/** Long enough to stay unique in the largest repositories, and accepted wherever a commit is. */
export function shortSha(sha: Maybe): string | undefined {
  return sha?.slice(0, 12);
}

/** A flag that is shown only when it is set. */
export function ifSet(flag: boolean | null | undefined): true | undefined {
  return flag || undefined;
}

/** A list that is shown only when it has something. */
export function ifAny<Item>(items: Item[] | null | undefined): Item[] | undefined {
  return items?.length ? items : undefined;
}

/** For a URL's path, where slashes stay. */
export function inUrl(path: string): string {
  return path.split('/').map(encodeURIComponent).join('/');
}
