import * as z from 'zod';

/** The part of JSON Schema that our tools' inputs use, with two keywords of our own. */
export interface Schema {
  type?: string;
  description?: string;
  enum?: string[];
  default?: unknown;
  items?: Schema;
  properties?: Record<string, Schema>;
  required?: string[];
  /** Text that is taken exactly as sent: not trimmed, and meaningful when empty. */
  verbatim?: boolean;
  /** A number that may be pasted as a reference or URL to one of these kinds of page. */
  pages?: string[];
}

export function schemaOf(shape: z.ZodType): Schema {
  return z.toJSONSchema(shape, { io: 'input' }) as Schema;
}

/** Keeps only the keywords that every client accepts. Limits are enforced, and named in errors. */
export function published(schema: Schema): Schema {
  const { type, description, items, properties, required } = schema;
  if (typeof type !== 'string') throw new Error('An input needs one plain type: no unions and no nulls.');
  return {
    type,
    ...(schema.enum && { enum: schema.enum }),
    ...(description && { description }),
    ...(schema.default !== undefined && { default: schema.default }),
    ...(items && { items: published(items) }),
    ...(properties && {
      properties: Object.fromEntries(
        Object.entries(properties).map(([name, each]) => [name, published(each)]),
      ),
    }),
    ...(required && { required }),
  };
}
