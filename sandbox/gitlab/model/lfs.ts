import { createHash } from 'node:crypto';
import picomatch from 'picomatch';
import type { Project } from './types.ts';

const lfsObjects = (): Map<string, Buffer> => new Map();

/** Whether the root `.gitattributes` sends a path to LFS. */
export function isLfsTracked(attributes: string, path: string): boolean {
  return attributes.split('\n').some((line) => {
    const [pattern = '', ...flags] = line.trim().split(/\s+/);
    if (!flags.includes('filter=lfs') || pattern.startsWith('#')) return false;
    return picomatch.isMatch(path, pattern.replace(/^\//, ''), {
      dot: true,
      basename: !pattern.includes('/'),
    });
  });
}

/** Stores the bytes and returns the pointer that stands for them. */
export function storeLfsObject(project: Project, content: Buffer): Buffer {
  const oid = createHash('sha256').update(content).digest('hex');
  project.state.of(lfsObjects).set(oid, content);
  return Buffer.from(
    `version https://git-lfs.github.com/spec/v1\noid sha256:${oid}\nsize ${content.length}\n`,
  );
}

export function readLfsObject(project: Project, pointer: Buffer): Buffer | undefined {
  return project.state
    .of(lfsObjects)
    .get(/^oid sha256:(\w+)$/m.exec(pointer.toString('utf8', 0, 200))?.[1] ?? '');
}
