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
 * Works on each numbered item, so that one failure hides no other result.
 * Once GitLab's rate limit is hit, no further item is begun.
 * When nothing can have changed, the failures become the call's error.
 */
export async function eachOf<Result>(
  numbers: number[],
  column: string,
  work: (number: number, index: number) => Promise<Result>,
): Promise<{ done: Result[]; failures: Fields[] | undefined }> {
  const turns = new Semaphore(MAX_REQUESTS_AT_ONCE);
  let limited: CodedError | undefined;
  const attempt = async (number: number, index: number): Promise<Result> => {
    await turns.acquire();
    try {
      if (limited) throw limited;
      return await work(number, index);
    } catch (error) {
      throw hasCode(error, 'gitlab_rate_limited') ? (limited ??= leftOver(error)) : error;
    } finally {
      turns.release();
    }
  };
  const settled = await Promise.allSettled(numbers.map(attempt));
  const done: Result[] = [];
  const errors: CodedError[] = [];
  const byMessage = new Map<string, number[]>();
  for (const [index, result] of settled.entries()) {
    if (result.status === 'fulfilled') {
      done.push(result.value);
      continue;
    }
    if (!(result.reason instanceof CodedError)) throw result.reason;
    const { message } = result.reason;
    errors.push(result.reason);
    byMessage.set(message, [...(byMessage.get(message) ?? []), numbers[index]!]);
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
