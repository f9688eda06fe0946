import { pino } from 'pino';
import { onTestFinished } from 'vitest';
import { createState, type Suspension } from '../../src/state/state.ts';

export const suspension = (kind: Suspension['kind'], name: string, teams?: string[]): Suspension => ({
  kind,
  name,
  teams,
  reason: 'under review',
  by: 'root',
  at: '2026-01-01T00:00:00Z',
});

const outcomeOf = async (work) => {
  try {
    await work();
    return 'ok';
  } catch (error) {
    return error.code;
  }
};

/** A state, with `call` and `count` that answer 'ok' or the refusal's code. */
export async function replica(options = {}) {
  const logs: string[] = [];
  const state = await createState({
    callsPerMinute: 3,
    log: pino({}, { write: (line) => logs.push(line) }),
    ...options,
  });
  onTestFinished(() => state.close());
  const call = ({ teams = [], tool = 'comment', writes = false, ...who } = {}) =>
    outcomeOf(() =>
      state.assertActive({
        principal: { kind: 'oauth', subject: 'ann', groups: [], access: new Set(), ...who },
        teams,
        tool,
        writes,
      }),
    );
  return { state, logs, call, count: (subject = 'ann') => outcomeOf(() => state.consume(subject)) };
}
