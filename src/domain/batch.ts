import { Semaphore } from '../common/semaphore.ts';
import { CodedError, hasCode } from '../errors/errors.ts';
import { MAX_REQUESTS_AT_ONCE } from '../gate/connection.ts';
import { excerpt, type Fields, ifAny } from '../replies/replies.ts';

const CHARACTERS_FOR_ERRORS = 12_000;

function leftOver({ code, facts }: CodedError): CodedError {
  return new CodedError(
    code,
    `Left to do, since GitLab's rate limit was hit. Send the same call again in ${facts.retryAfterSeconds ?? 60} seconds: it does only what is left.`,
    facts,
  );
}

/**
 * Works on each named item, so that one failure hides no other result.
 * Once GitLab's rate limit is hit, no further item is begun.
 * When nothing can have changed, the failures become the call's error.
 */
export async function eachOf<Name extends number | string, Result>(
  names: Name[],
  column: string,
  work: (name: Name, index: number) => Promise<Result>,
  atOnce = MAX_REQUESTS_AT_ONCE,
): Promise<{ done: Result[]; failures: Fields[] | undefined }> {
  const turns = new Semaphore(atOnce);
  let limited: CodedError | undefined;
  const attempt = async (name: Name, index: number): Promise<Result> => {
    try {
      if (limited) throw limited;
      return await work(name, index);
    } catch (error) {
      throw hasCode(error, 'gitlab_rate_limited') ? (limited ??= leftOver(error)) : error;
    }
  };
  const settled = await Promise.allSettled(names.map((name, index) => turns.run(() => attempt(name, index))));
  const done: Result[] = [];
  const errors: CodedError[] = [];
  const byMessage = new Map<string, Name[]>();
  for (const [index, result] of settled.entries()) {
    if (result.status === 'fulfilled') {
      done.push(result.value);
      continue;
    }
    if (!(result.reason instanceof CodedError)) throw result.reason;
    const { message } = result.reason;
    errors.push(result.reason);
    byMessage.set(message, [...(byMessage.get(message) ?? []), names[index]!]);
  }
  const groups = [...byMessage];
  if (done.length === 0 && errors.every(({ code }) => code !== 'outcome_unknown')) {
    const lines = groups.map(([message, failed]) => `${column} ${failed.join(', ')}: ${message}`);
    throw new CodedError(errors[0]!.code, lines.join('\n'), errors[0]!.facts);
  }
  const failures = groups.map(([message, failed]) => ({
    [column]: failed,
    error: excerpt(message, CHARACTERS_FOR_ERRORS / groups.length),
  }));
  return { done, failures: ifAny(failures) };
}
