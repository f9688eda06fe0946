import { accessSync, constants, mkdirSync } from 'node:fs';
import { createRequire } from 'node:module';
import { setImmediate as yieldToOthers } from 'node:timers/promises';
import type * as Lmdb from 'lmdb';
import { assertKnownFormat, FORMAT, PAGE_SIZE } from './backend.ts';
import type { Row, Table } from './local.ts';

/** One writer runs at a time, and a process that is paused in the middle of a write keeps the others waiting. */
const WRITE_TIMEOUT_MS = 5000;
/** Each write adds one row at most, so removing a few expired ones with it keeps the file bounded. */
const MAX_SWEPT_PER_WRITE = 20;

/**
 * An LMDB database, which several processes can share. Its keys are:
 * - `format`
 * - `row/COLLECTION/KEY`, holding the time of expiry (or nothing), a space and the text
 * - `expiry/TIME/row/COLLECTION/KEY`, holding nothing, to find expired rows in order
 */
export async function diskTable(folder: string): Promise<Table> {
  mkdirSync(folder, { recursive: true, mode: 0o700 });
  accessSync(folder, constants.W_OK);
  // Its CommonJS build is one file, and loads faster than its modules.
  const { open } = createRequire(import.meta.url)('lmdb') as typeof Lmdb;
  const db = open<string, string>({
    path: folder,
    noSubdir: false,
    encoding: 'string',
    // A write resolves only once it is on the disk.
    overlappingSync: false,
    // Batching by turn makes a promise of its own, whose failure nobody can catch.
    eventTurnBatching: false,
    maxReaders: 1024,
    // LMDB grows by mapping the file anew and keeps the old map, so its pages would count twice in memory.
    // This only reserves addresses.
    mapSize: 64 * 1024 * 1024,
  });

  function rowAt(id: string): Row | undefined {
    const stored = db.get(id);
    return stored === undefined ? undefined : decode(stored);
  }

  function sweep(): void {
    const range = { start: 'expiry/', end: expiryKey(Date.now(), ''), limit: MAX_SWEPT_PER_WRITE };
    for (const key of Array.from(db.getKeys(range))) {
      db.removeSync(key);
      db.removeSync(key.slice(range.end.length));
    }
  }

  function transact(work: () => void): Promise<void> {
    return new Promise((resolve, reject) => {
      const committed = db.transaction(() => {
        assertKnownFormat(db.get('format'), 'STATE_DIR');
        work();
      });
      const timer = setTimeout(() => reject(new Error('A write did not finish.')), WRITE_TIMEOUT_MS);
      committed
        // The cause of a failed commit arrives as a second rejected promise.
        .catch((error: { commitError?: Promise<never> }) => error.commitError ?? Promise.reject(error))
        .finally(() => clearTimeout(timer))
        .then(resolve, reject);
    });
  }

  try {
    const format = db.get('format');
    assertKnownFormat(format, 'STATE_DIR');
    if (!format) await transact(() => db.putSync('format', String(FORMAT)));
  } catch (error) {
    await db.close();
    throw error;
  }

  return {
    name: 'STATE_DIR',
    durable: true,
    get(collection, key) {
      // Otherwise reads share a snapshot, which may lack what another process has just written.
      db.resetReadTxn();
      return rowAt(`row/${collection}/${key}`);
    },
    update: (collection, key, change) =>
      transact(() => {
        const id = `row/${collection}/${key}`;
        const before = rowAt(id);
        const after = change(before);
        if (after === before) return;
        if (before?.expiresAt) db.removeSync(expiryKey(before.expiresAt, id));
        if (after?.expiresAt) db.putSync(expiryKey(after.expiresAt, id), '');
        if (after) db.putSync(id, `${after.expiresAt ?? ''} ${after.text}`);
        else db.removeSync(id);
        sweep();
      }),
    async *pages(collection) {
      const range = { start: `row/${collection}/`, end: `row/${collection}/~`, limit: PAGE_SIZE };
      for (;;) {
        db.resetReadTxn();
        const page = Array.from(db.getRange({ ...range, exclusiveStart: true }));
        yield page.map(({ value }) => decode(value));
        if (page.length < PAGE_SIZE) return;
        range.start = page.at(-1)!.key;
        await yieldToOthers();
      }
    },
    close: () => db.close(),
  };
}

function expiryKey(time: number, id: string): string {
  return `expiry/${String(time).padStart(16, '0')}/${id}`;
}

function decode(stored: string): Row {
  const space = stored.indexOf(' ');
  return { expiresAt: Number(stored.slice(0, space)) || undefined, text: stored.slice(space + 1) };
}
