import * as z from 'zod';
import { isoDate, timeAgo } from './dates.ts';

/** Git's rules for a ref's name, so that a wrong one fails here with a reason. */
const NOT_A_REF_NAME =
  /[\0- ~^:?*[\\\x7f]|\.\.|@\{|\/\/|(?:^|\/)\.|\.lock(?:\/|$)|^[-/]|[/.]$|^(?:@|HEAD)$|^refs\//;

export function isRefName(name: string): boolean {
  return name !== '' && !NOT_A_REF_NAME.test(name);
}

/** A branch, tag or commit to read. */
export const ref = z.string().max(1000).meta({ revision: true });

/** The `ref` of a tool that calls `placeOf`. */
export const placeRef = ref.meta({ takesPlace: true }).optional();

/** A path for `locate` or `placeOf`, which mend its spelling only if no file is named exactly so. */
export const filePath = z.string().meta({ untrimmed: true });

function refName(prefix: RegExp): z.ZodString {
  return ref
    .overwrite((name) => name.replace(prefix, ''))
    .refine(isRefName, 'is not a valid name in git: use letters, digits, "-", "_", "." and "/"')
    .meta({ revision: true });
}

export const branchName = refName(/^refs\/heads\//);
export const tagName = refName(/^refs\/tags\//);

/** A commit that was read. A branch name would move along with the changes that it must reveal. */
export const commitSha = z
  .string()
  .toLowerCase()
  .regex(/^[\da-f]{7,64}$/, 'must be the commit SHA that you read, not a branch name')
  .meta({ revision: true });

/** A number that may also be pasted as `#7`, `!7` or the URL of one of these kinds of page. */
export function numbered(
  ...pages: ('issues' | 'epics' | 'merge_requests' | 'pipelines' | 'jobs')[]
): z.ZodNumber {
  return z.number().int().min(1).meta({ pages });
}

/** Text that is kept exactly as it was sent, even when empty. */
export const exactText = z.string().meta({ verbatim: true });

export const title = z
  .string()
  .max(255)
  .regex(/^[^\r\n]*$/, 'must be one line');

/** GitLab's own limit for descriptions and comments. */
export const markdown = z.string().max(1_000_000);

/** A day or a moment to filter by, in ISO 8601's form. */
export const date = z
  .string()
  .max(100)
  .overwrite((typed) => isoDate(typed) ?? timeAgo(typed) ?? typed)
  .refine((typed) => isoDate(typed) !== undefined, 'must be a date such as 2027-01-31, yesterday, 24h or 7d');

export const paging = { cursor: z.string().max(1000).optional(), limit: z.number().int().min(1).optional() };
