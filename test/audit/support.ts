import { generateKeyPairSync } from 'node:crypto';
import { mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { pino } from 'pino';
import { onTestFinished } from 'vitest';
import { createAudit, type Audit, type AuditOptions } from '../../src/audit/audit.ts';
import { verifyAudit } from '../../src/audit/verify.ts';

export function keyPair() {
  return generateKeyPairSync('ed25519', {
    publicKeyEncoding: { type: 'spki', format: 'pem' },
    privateKeyEncoding: { type: 'pkcs8', format: 'pem' },
  });
}
export const { publicKey, privateKey } = keyPair();

export function logPath(): string {
  const folder = mkdtempSync(join(tmpdir(), 'audit-'));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  return join(folder, 'audit.log');
}

export function start(path: string, options: Partial<AuditOptions> = {}): Promise<Audit> {
  return createAudit({
    path,
    fallbackFd: 2,
    signingKey: privateKey,
    log: pino({ level: 'silent' }),
    ...options,
  });
}

export function event(actor = 'alice', detail = {}) {
  return { actor, action: 'commit_changes', target: 'acme/app', detail };
}

export async function write(audit: Audit, times = 1): Promise<void> {
  for (let i = 0; i < times; i++)
    audit.outcome(await audit.intent(event()), 'done', event('alice', { commit: `c${i}` }));
}

export const linesIn = (...paths: string[]) =>
  paths.flatMap((path) => readFileSync(path, 'utf8').split('\n')).filter(Boolean);
export const recordsIn = (...paths: string[]) => linesIn(...paths).map((line) => JSON.parse(line));
export const verify = (lines: string[]) => verifyAudit(lines, { publicKey });
