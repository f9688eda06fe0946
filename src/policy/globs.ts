import picomatch from 'picomatch';

/** Gives the first glob that matches. */
export type Matcher = (name: string) => string | undefined;

// With these two bounds, no name can make a glob's expression backtrack for long.
const MAX_NAME_LENGTH = 1024;
const MAX_WILDCARDS = 3;

export function checkGlob(glob: string): string {
  if (glob.startsWith('!')) throw new Error('Globs have no negation. Use protected_paths to keep paths out.');
  if (glob.includes('\\')) throw new Error('Write / between folders, not a backslash.');
  if (/,\s/.test(glob)) throw new Error('Give each glob as an item of its own, and no spaces inside braces.');
  if (/[{}]/.test(glob.replace(/\{[^{},]*,[^{}]*\}/g, ''))) {
    throw new Error('Braces hold alternatives, such as *.{yml,yaml}. Put a glob with braces in quotes.');
  }
  if (!isPlainName(fromRoot(glob).replace(/\/$/, ''))) throw new Error(`"${glob}" can match nothing.`);
  if ((glob.replace(/\/\*\*$/, '').match(/\*+/g)?.length ?? 0) > MAX_WILDCARDS) {
    throw new Error(`A glob may hold ${MAX_WILDCARDS} wildcards and a final /**. Split it up.`);
  }
  return glob;
}

/** False for a name that GitLab might read as another one, which no rule could then be trusted to catch. */
export function isPlainName(name: string): boolean {
  return name.length <= MAX_NAME_LENGTH && !/(?:^|\/)\.{0,2}(?:\/|$)|^\s|\s$|[\\\p{Cc}]/u.test(name);
}

function fromRoot(glob: string): string {
  return glob.replace(/^\.?\//, '');
}

function matcher(
  globs: readonly string[],
  expand: (glob: string) => string[],
  flags: string,
  prepare = (name: string): string => name,
): Matcher {
  const compiled = globs.flatMap((glob) =>
    expand(glob.normalize()).map((pattern) => {
      // Only * ** ? and {a,b} are special: app/(admin)/[id] is a real folder.
      const literal = pattern.replace(/[()[\]+|^$"!@]/g, '\\$&');
      return { glob, expression: picomatch.makeRe(literal, { dot: true, windows: false, flags }) };
    }),
  );
  return (name) => {
    const prepared = prepare(name.normalize());
    return compiled.find(({ expression }) => expression.test(prepared))?.glob;
  };
}

/** As in GitLab's protected branches, * also matches a slash. */
export function refMatcher(globs: readonly string[]): Matcher {
  const flatten = (name: string): string => name.replaceAll('/', '\u0001');
  const expand = (glob: string): string[] => [flatten(glob.replace(/\/$/, '/*').replace(/\*+/g, '*'))];
  return matcher(globs, expand, 's', flatten);
}

/** Read narrowly: from the root, in the same letter case. A plain name covers the folder of that name. */
export function writablePathMatcher(globs: readonly string[]): Matcher {
  const expand = (glob: string): string[] =>
    /[*?]/.test(glob) && !glob.endsWith('/') ? [fromRoot(glob)] : withContents(fromRoot(glob));
  return matcher(globs, expand, 's');
}

/** Read widely, as .gitignore would: a bare name at any depth, all below a match, and any letter case. */
export function protectedPathMatcher(globs: readonly string[]): Matcher {
  const expand = (glob: string): string[] =>
    withContents(glob.slice(0, -1).includes('/') ? fromRoot(glob) : `**/${glob}`);
  return matcher(globs, expand, 'si');
}

function withContents(glob: string): string[] {
  const folder = glob.replace(/\/(?:\*\*)?$/, '');
  return [folder, `${folder}/**`];
}
