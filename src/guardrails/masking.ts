import { isPausePoint, type Steps } from '../common/turns.ts';
import { combined, type Finding, type Findings } from './findings.ts';
import { hiddenCharactersIn } from './hidden-characters.ts';
import { commentDelimitersIn } from './html-comments.ts';

/** Everything to mask in a text that holds these secrets. Undefined where a quick look shows that there is nothing. */
export function findingsIn(text: string, secrets: Finding[], isProse = false): Findings | undefined {
  const hidden = hiddenCharactersIn(text);
  const comments = isProse ? commentDelimitersIn(text) : undefined;
  const found = secrets.length > 0 ? secrets : undefined;
  return hidden || comments ? combined(found, hidden, comments) : found;
}

/** Hands over the text with a marker for each finding, in pieces. It ends once the markers alone are longer than `shown`. */
export function* maskInPieces(
  text: string,
  findings: Findings | undefined,
  onPiece: (piece: string) => void,
  shown = Infinity,
): Steps<void> {
  let [from, count, left] = [0, 0, shown];
  let parts: string[] = [];
  for (const finding of findings ?? []) {
    if (finding) {
      parts.push(text.slice(from, finding.start), finding.marker);
      from = finding.end;
      if ((left -= finding.marker.length) < 0) return onPiece(parts.join(''));
      if (!isPausePoint(count++)) continue;
      // Joined as it goes, since very many small strings are slow to collect.
      onPiece(parts.join(''));
      parts = [];
    }
    yield;
  }
  onPiece([...parts, text.slice(from)].join(''));
}

export function* masking(text: string, findings: Findings | undefined, shown?: number): Steps<string> {
  let masked = '';
  yield* maskInPieces(text, findings, (piece) => (masked += piece), shown);
  return masked;
}
