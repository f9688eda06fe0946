import { readFile, stat } from 'node:fs/promises';
import { createInterface } from 'node:readline';
import { parseArgs } from 'node:util';
import { describeReport } from '../audit/describe.ts';
import { linesOf } from '../audit/read.ts';
import { parseRecord, piecesOf } from '../audit/record.ts';
import { verifyAudit } from '../audit/verify.ts';
import { messageOf } from '../errors.ts';

const USAGE = `Usage: gitlab-mcp audit verify FILE... [--public-key PEM_FILE] [--partial] [--json]

  FILE          An audit log or a SIEM's export; - is standard input. Rotated files may come in any order.
  --public-key  Check signatures too. Give it again for a log that spans a change of key.
  --partial     The input is an excerpt, so chains may begin anywhere.
  --json        Print the report as JSON.

Exit status: 0 if the log verifies, 1 if it does not, 2 if it could not be checked.
`;

/** Empty for a pipe, which can be read only once, and for a file with no record. */
async function firstRecordTime(file: string): Promise<string> {
  if (file === '-' || !(await stat(file)).isFile()) return '';
  for await (const line of linesOf(file)) {
    const record = parseRecord(piecesOf(line).at(-1)!.trim());
    if (record) return record.created_at;
  }
  return '';
}

/** A shell expands `audit.log*` newest first. */
async function oldestFirst(files: string[]): Promise<string[]> {
  const dated = await Promise.all(files.map(async (file) => ({ file, time: await firstRecordTime(file) })));
  const sorted = dated.filter(({ time }) => time).sort((a, b) => a.time.localeCompare(b.time));
  return dated.map(({ file, time }) => (time ? sorted.shift()!.file : file));
}

async function run(args: string[]): Promise<number> {
  const { values, positionals } = parseArgs({
    args,
    allowPositionals: true,
    options: {
      'public-key': { type: 'string', multiple: true },
      partial: { type: 'boolean' },
      json: { type: 'boolean' },
    },
  });
  if (positionals.length === 0) throw new Error(`Name the log to verify.\n\n${USAGE}`);
  const keys = await Promise.all((values['public-key'] ?? []).map((file) => readFile(file, 'utf8')));

  const starts: { file: string; linesBefore: number }[] = [];
  async function* allLines(): AsyncGenerator<string> {
    let linesBefore = 0;
    for (const file of await oldestFirst([...new Set(positionals)])) {
      starts.push({ file, linesBefore });
      const lines =
        file === '-' ? createInterface({ input: process.stdin, crlfDelay: Infinity }) : linesOf(file);
      for await (const line of lines) {
        linesBefore++;
        yield line;
      }
    }
  }
  const place = (line: number): string => {
    const start = starts.findLast(({ linesBefore }) => linesBefore < line) ?? starts[0]!;
    return `${start.file}:${line - start.linesBefore}`;
  };

  const report = await verifyAudit(allLines(), {
    publicKey: keys.length > 0 ? keys.join('\n') : undefined,
    partial: values.partial,
    onProgress: (records) => process.stderr.write(`Checked ${records.toLocaleString('en')} records\n`),
  });
  const text = values.json ? JSON.stringify(report, null, 2) : describeReport(report, place).join('\n');
  process.stdout.write(`${text}\n`);
  return report.ok ? 0 : 1;
}

/** `gitlab-mcp audit verify`. Gives the exit status. */
export async function auditVerify(args: string[]): Promise<number> {
  try {
    return await run(args);
  } catch (error) {
    process.stderr.write(`${messageOf(error)}\n`);
    return 2;
  }
}
