import { fdatasync, fstatSync, write } from 'node:fs';
import { type FileHandle, open, stat } from 'node:fs/promises';
import { dirname } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { promisify } from 'node:util';

/** Where lines go. One call at a time. */
export interface LogFile {
  /** Opens the file if need be. True when it is no longer the one that took the last lines. */
  rotated(): Promise<boolean>;
  /** Never rejects: `whole` lines are in the log even when there is an error. */
  append(lines: readonly string[], durably: boolean): Promise<{ whole: number; error?: unknown }>;
  close(): Promise<void>;
}

const writeTo = promisify(write);
const syncData = promisify(fdatasync);
/** Enough of a file's start to tell it from what grows in its place after a truncation. */
const HEAD_BYTES = 512;
/** Up to this size a write to a pipe is never mixed with another writer's. */
const ATOMIC_PIPE_BYTES = 4096;
const PIPE_WAIT_MS = 10;
const MAX_PIPE_WAITS = 300;

export function errnoOf(error: unknown): string | undefined {
  return (error as NodeJS.ErrnoException).code;
}

/** `torn` says that what is there may end in the middle of a line. */
export function descriptorStore(fd: number, torn = false): LogFile {
  const isFile = fstatSync(fd).isFile();

  async function writeSome(bytes: Buffer, from: number): Promise<number> {
    const lastBreak = isFile ? -1 : bytes.lastIndexOf('\n', from + ATOMIC_PIPE_BYTES - 1);
    const end = lastBreak >= from ? lastBreak + 1 : bytes.length;
    for (let waits = 0; ; waits++) {
      try {
        return (await writeTo(fd, bytes, from, end - from)).bytesWritten;
      } catch (error) {
        if (errnoOf(error) !== 'EAGAIN' || waits === MAX_PIPE_WAITS) throw error;
        await sleep(PIPE_WAIT_MS);
      }
    }
  }

  return {
    rotated: () => Promise.resolve(false),
    async append(lines, durably) {
      const lead = torn ? '\n' : '';
      const bytes = Buffer.from(`${lead}${lines.join('\n')}\n`);
      let written = 0;
      try {
        while (written < bytes.length) written += await writeSome(bytes, written);
        if (durably && isFile) await syncData(fd);
        return { whole: lines.length };
      } catch (error) {
        // A line that lacks only its line break is whole: the next write supplies the break.
        let end = lead.length - 1;
        return {
          whole: lines.filter((line) => (end += Buffer.byteLength(line) + 1) <= written).length,
          error,
        };
      } finally {
        if (written > 0) torn = bytes[written - 1] !== 0x0a;
      }
    },
    close: () => Promise.resolve(),
  };
}

async function readAt(handle: FileHandle, position: number, length: number): Promise<string> {
  const { buffer, bytesRead } = await handle.read(Buffer.allocUnsafe(length), 0, length, position);
  return buffer.toString('latin1', 0, bytesRead);
}

/** A new file survives a power cut only once its folder has been synced. Some systems cannot do that. */
async function syncFolder(path: string): Promise<void> {
  const folder = await open(dirname(path)).catch(() => undefined);
  await folder?.sync().catch(() => undefined);
  await folder?.close();
}

interface OpenFile {
  handle: FileHandle;
  store: LogFile;
  inode: bigint;
  isFile: boolean;
  head: string;
  /** What its size would be if only this process had written to it since the last look. */
  expectedSize: number;
}

/** Appends to a path, and follows it through a rename or a truncation. */
export function fileStore(path: string): LogFile {
  let file: OpenFile | undefined;

  async function reopen(): Promise<void> {
    const handle = await open(path, 'a+', 0o640);
    const stats = await handle.stat({ bigint: true });
    const size = stats.isFile() ? Number(stats.size) : 0;
    const torn = size > 0 && (await readAt(handle, size - 1, 1)) !== '\n';
    if (size === 0) await syncFolder(path);
    const old = file;
    file = {
      handle,
      store: descriptorStore(handle.fd, torn),
      inode: stats.ino,
      isFile: stats.isFile(),
      head: '',
      expectedSize: size,
    };
    await old?.handle.close();
  }

  return {
    async rotated() {
      const stats = await stat(path, { bigint: true }).catch(() => undefined);
      if (!file || stats?.ino !== file.inode) {
        const hadFile = file !== undefined;
        await reopen();
        return hadFile;
      }
      const [before, size] = [file.head, Number(stats.size)];
      if (!file.isFile || (size === file.expectedSize && before.length === HEAD_BYTES)) return false;
      file.head = await readAt(file.handle, 0, HEAD_BYTES);
      file.expectedSize = size;
      return !file.head.startsWith(before);
    },
    append(lines, durably) {
      for (const line of lines) file!.expectedSize += Buffer.byteLength(line) + 1;
      return file!.store.append(lines, durably);
    },
    close: async () => file?.handle.close(),
  };
}
