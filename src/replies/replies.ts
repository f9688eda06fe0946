// What tools build a reply from.
export { costOf } from './render.ts';
export { alreadyMasked, code, day, excerpt, ifAny, ifSet, inUrl, prose, rowText, shortSha } from './reply.ts';
export { withoutRepeats } from './repeats.ts';
export type { Fields, Reply, Value } from './reply.ts';
export { CONTENT_TOKENS, cutToFit, fits, measure, partsOf } from './token-estimate.ts';
