const TOKEN_CHARACTER = Uint8Array.from({ length: 128 }, (_, code) =>
  Number(/[\w.+/=%~-]/.test(String.fromCharCode(code))),
);

function isTokenCharacter(code: number): boolean {
  return code < 128 && TOKEN_CHARACTER[code] === 1;
}

/**
 * Visits each run of at least `shortest` characters that a token or key could be made of. It looks
 * at the far end of each possible run first, and so skips most of an ordinary text unread.
 */
export function eachLongRun(
  text: string,
  shortest: number,
  visit: (start: number, end: number) => void,
): void {
  let start = 0;
  while (start + shortest <= text.length) {
    let at = start + shortest - 1;
    while (at >= start && isTokenCharacter(text.charCodeAt(at))) at--;
    if (at < start) {
      at = start + shortest;
      while (at < text.length && isTokenCharacter(text.charCodeAt(at))) at++;
      visit(start, at);
    }
    start = at + 1;
  }
}
