// A process for tests to kill, or to run out of disk.
import { renameSync } from 'node:fs';
import { setTimeout } from 'node:timers/promises';
import { pino } from 'pino';
import { createAudit } from '../../src/audit/audit.ts';

const [scenario, path] = process.argv.slice(2);
const audit = await createAudit({ path, fallbackFd: 1, log: pino({ level: 'silent' }) });
const event = (actor = 'alice') => ({ actor, action: 'commit_changes', target: 'acme/app', detail: {} });

if (scenario === 'killed') {
  await audit.intent(event());
  process.kill(process.pid, 'SIGKILL');
} else if (scenario === 'full') {
  let code;
  while (!code) {
    await audit.intent(event()).then(
      (seq) => audit.outcome(seq, 'done', event()),
      (error) => (code = error.code),
    );
  }
  const whileFull = audit.status().stored;
  for (let i = 0; i < 10_100; i++) audit.refusal(event(`person ${i % 1000}`));
  // The limit is on a file's size, so a rotation makes room.
  renameSync(path, `${path}.1`);
  while (!audit.status().stored) await setTimeout(20);
  audit.outcome(await audit.intent(event('after')), 'done', event('after'));
  await audit.close();
  console.log(JSON.stringify({ code, whileFull }));
} else {
  // Makes the pipe non-blocking, as any use of process.stdout does.
  process.stdout.write('starting\n');
  for (let i = 0; i < 2000; i++) audit.refusal(event(`person ${i}`));
  await audit.close();
}
