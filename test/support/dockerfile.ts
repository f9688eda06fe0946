import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { ROOT } from './process.ts';

export interface Stage {
  name?: string;
  base: string;
  steps: [instruction: string, rest: string][];
}

export function dockerStages() {
  const stages: Stage[] = [];
  const text = readFileSync(join(ROOT, 'Dockerfile'), 'utf8').replaceAll('\\\n', '');
  for (const [, instruction, rest] of text.matchAll(/^([A-Z]+) (.*)$/gm)) {
    const [base, , name] = rest.split(' ');
    if (instruction === 'FROM') stages.push({ base, name, steps: [] });
    else stages.at(-1)!.steps.push([instruction, rest]);
  }
  return stages;
}

/** What the last stage tells a container runtime. */
export function imageConfig() {
  const { steps } = dockerStages().at(-1)!;
  const all = (wanted: string) =>
    steps.filter(([instruction]) => instruction === wanted).map(([, rest]) => rest);
  const command = (instruction: string): string[] => JSON.parse(/\[.*\]$/.exec(all(instruction)[0])![0]);
  const [uid, gid] = all('USER')[0].split(':').map(Number);
  return {
    env: Object.fromEntries(all('ENV').map((pair) => /^(\w+)="?(.*?)"?$/.exec(pair)!.slice(1))),
    workdir: all('WORKDIR')[0],
    command: [...command('ENTRYPOINT'), ...command('CMD')],
    healthCheck: command('HEALTHCHECK'),
    uid,
    gid,
  };
}
