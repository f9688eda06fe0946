export interface RunnerLogOptions {
  /** The script's last command. */
  command?: string;
  /** 0 by default, which ends the log with `Job succeeded`. */
  exitCode?: number;
  /** Replaces `exit code N` in the last line, as for a timeout. */
  failure?: string;
  /** What `after_script` prints. */
  afterScript?: string;
  /** Puts the 32-byte header of `FF_TIMESTAMPS` before each line. */
  timestamps?: boolean;
  /** The runner's `output_limit`: a longer log loses its end. */
  limitBytes?: number;
}

const CLEAR = '\x1b[0K';
const RESET = '\x1b[0;m';
const START_SECONDS = 1_790_000_000;

const plain = (text: string): string => `${CLEAR}${text}${RESET}\n`;
const green = (text: string): string => `\x1b[32;1m${text}${RESET}\n`;
const ended = (text: string): string => (text === '' || text.endsWith('\n') ? text : `${text}\n`);

/** A marker ends in CR, not LF, so the next marker or line shares its line. */
function section(name: string, title: string, body: string, second: number): string {
  const marker = (edge: string, time: number): string =>
    `section_${edge}:${START_SECONDS + time}:${name}\r${CLEAR}`;
  return marker('start', second) + plain(`\x1b[36;1m${title}${RESET}`) + body + marker('end', second + 1);
}

/** Stream 00 is the runner and 01 the script. What follows a section marker continues its line, with `+`. */
function stamped(log: string, scriptFrom: number, scriptTo: number): string {
  let [offset, continues] = [0, false];
  const lines = log.split(/(?<=\n|section_(?:start|end):\d+:\w+\r)/).map((line, index) => {
    const time = new Date(START_SECONDS * 1000 + index).toISOString().replace('Z', '000Z');
    const stream = offset >= scriptFrom && offset < scriptTo ? '01' : '00';
    const header = `${time} ${stream}O${continues ? '+' : ' '}`;
    offset += line.length;
    continues = !line.endsWith('\n');
    return header + ended(line);
  });
  return lines.join('');
}

/** A script's output as gitlab-runner's Docker executor would send it. */
export function runnerLog(output: string, options: RunnerLogOptions = {}): string {
  const { command = 'npm test', exitCode = 0, afterScript, timestamps, limitBytes = Infinity } = options;
  const failure = options.failure ?? (exitCode === 0 ? undefined : `exit code ${exitCode}`);
  const image = plain(`Using docker image sha256:${'5c1e9b7a'.repeat(8)} for node:22 ...`);
  const script = green(`$ ${command}`) + ended(output);
  const checkout = `${green('Fetching changes with git depth set to 20...')}Initialized empty Git repository in /builds/acme/shop/.git/\n${green('Created fresh repository.')}${green('Skipping Git submodules setup')}`;
  let log = [
    plain('Running with gitlab-runner 18.5.0 (bda84871)'),
    plain('  on shared-runner-1 t3_Kx9aQ, system ID: s_5f0c1d2e3a4b'),
    section(
      'prepare_executor',
      'Preparing the "docker" executor',
      plain('Using Docker executor with image node:22 ...') +
        plain('Pulling docker image node:22 ...') +
        image,
      0,
    ),
    section(
      'prepare_script',
      'Preparing environment',
      'Running on runner-t3kx9aq-project-1-concurrent-0 via ci-1...\n',
      1,
    ),
    section('get_sources', 'Getting source from Git repository', checkout, 2),
    section('step_script', 'Executing "step_script" stage of the job script', image + script, 3),
    afterScript === undefined
      ? ''
      : section(
          'after_script',
          'Running after_script',
          green('Running after script...') + ended(afterScript),
          4,
        ),
    section('cleanup_file_variables', 'Cleaning up project directory and file based variables', '', 5),
    failure ? `\x1b[31;1mERROR: Job failed: ${failure}\n${RESET}\n` : green('Job succeeded'),
  ].join('');
  if (timestamps) log = stamped(log, log.indexOf(script), log.indexOf(script) + script.length);
  if (Buffer.byteLength(log) <= limitBytes) return log;
  const notice = `Job's log exceeded limit of ${limitBytes} bytes.\nJob execution will continue but no more output will be collected.`;
  return `${Buffer.from(log).toString('utf8', 0, limitBytes)}\n\x1b[33;1m${notice}${RESET}\n`;
}
