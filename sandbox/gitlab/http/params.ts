import { invalidParameter } from './errors.ts';

type Values = Record<string, unknown>;

const isMap = (value: unknown): value is Values =>
  typeof value === 'object' && value !== null && !Array.isArray(value);

/** Nests `a[b]=`, `a[]=` and `a[][b]=` as Rack does. */
export function nestFields(fields: Iterable<[string, unknown]>): Values {
  const values: Values = Object.create(null);
  for (const [name, value] of fields) assign(values, name.replaceAll(']', '').split('['), value);
  return values;
}

function assign(target: Values, [key = '', ...rest]: string[], value: unknown): void {
  if (rest.length === 0) {
    target[key] = value;
  } else if (rest[0] !== '') {
    if (!isMap(target[key])) target[key] = Object.create(null);
    assign(target[key] as Values, rest, value);
  } else {
    if (!Array.isArray(target[key])) target[key] = [];
    const list = target[key] as unknown[];
    const field = rest[1];
    if (field === undefined) return void list.push(value);
    const last = list.at(-1);
    if (!isMap(last) || field in last) list.push(Object.create(null));
    assign(list.at(-1) as Values, rest.slice(1), value);
  }
}

/** Query, body and route values, coerced and refused as Grape does. Null counts as absent. */
export class Params {
  readonly values: Values;

  constructor(values: Values) {
    this.values = values;
  }

  has(name: string): boolean {
    return this.values[name] !== undefined;
  }

  string(name: string): string | undefined {
    const value = this.values[name];
    if (value == null) return undefined;
    if (typeof value === 'object') throw invalidParameter(`${name} is invalid`);
    return `${value as string}`;
  }

  required(name: string): string {
    const value = this.string(name);
    if (value === undefined) throw invalidParameter(`${name} is missing`);
    return value;
  }

  /** Required, and not blank. */
  filled(name: string): string {
    const value = this.required(name);
    if (value.trim() === '') throw invalidParameter(`${name} is empty`);
    return value;
  }

  integer(name: string): number | undefined {
    return this.#coerce(name, (text) => (/^-?\d+$/.test(text) ? Number(text) : undefined));
  }

  boolean(name: string): boolean | undefined {
    return this.#coerce(name, (text) => {
      if (/^(true|t|yes|y|on|1)$/i.test(text)) return true;
      return /^(false|f|no|n|off|0)$/i.test(text) ? false : undefined;
    });
  }

  date(name: string): Date | undefined {
    return this.#coerce(name, (text) => (Number.isNaN(Date.parse(text)) ? undefined : new Date(text)));
  }

  oneOf<const T extends string>(name: string, allowed: readonly T[]): T | undefined {
    const value = this.string(name);
    if (value === undefined || allowed.includes(value as T)) return value as T | undefined;
    throw invalidParameter(`${name} does not have a valid value`);
  }

  /** An array, or a comma-separated string. */
  list(name: string): string[] | undefined {
    const value = this.values[name];
    if (value == null) return undefined;
    const items = Array.isArray(value) ? value.map(String) : this.required(name).split(',');
    return items.map((item) => item.trim()).filter(Boolean);
  }

  object(name: string): Params | undefined {
    const value = this.values[name];
    if (value == null) return undefined;
    if (!isMap(value)) throw invalidParameter(`${name} is invalid`);
    return new Params(value);
  }

  objects(name: string): Params[] | undefined {
    const value = this.values[name];
    if (value == null) return undefined;
    if (!Array.isArray(value) || !value.every(isMap)) throw invalidParameter(`${name} is invalid`);
    return value.map((item) => new Params(item));
  }

  #coerce<T>(name: string, parse: (text: string) => T | undefined): T | undefined {
    const text = this.string(name);
    if (!text) return undefined;
    const value = parse(text);
    if (value === undefined) throw invalidParameter(`${name} is invalid`);
    return value;
  }
}

export async function parseBody(body: Buffer, type = ''): Promise<Values> {
  if (body.length === 0) return {};
  try {
    if (type.includes('json')) return JSON.parse(body.toString());
    return nestFields(
      await new Response(new Uint8Array(body), { headers: { 'content-type': type } }).formData(),
    );
  } catch {
    throw invalidParameter('message body does not match declared format');
  }
}
