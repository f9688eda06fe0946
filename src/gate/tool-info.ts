import type { z } from 'zod';
import type { Access } from '../common/principal.ts';

/** What the gate and the tool list know of a tool, apart from its arguments and its code. */
export interface ToolInfo {
  /** At most 21 characters: clients add prefixes. */
  readonly name: string;
  readonly title: string;
  /** The least class that it needs. Gives the scope, the switch, the hints and the security schemes. */
  readonly access: Access;
  readonly description: string;
  /** For the hints and the docs: completes "It is destructive when …". The effects decide. */
  readonly destructiveWhen?: string;
  /** A write that can replace or remove what was there, rather than only add. */
  readonly overwrites?: boolean;
  /** Arguments whose text the tool compares with what is stored, using `guard`. The gate checks the others. */
  readonly checksOwnText?: readonly string[];
  /** Its reply has no text that people wrote in GitLab, and so needs no warning against instructions. */
  readonly showsNoContent?: boolean;
  /** Its reply has the project's count of open issues, which a cached lookup may have wrong. */
  readonly showsActivity?: boolean;
  /** Makes the reply structured content of this shape. */
  readonly output?: z.ZodObject;
}
