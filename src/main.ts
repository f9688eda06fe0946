import { VERSION } from './config/version.ts';
import { CodedError } from './errors/errors.ts';
import { didYouMean } from './errors/spelling.ts';

interface Command {
  usage: string;
  about: string;
  /** Each is loaded when it is run, which keeps the start quick. Gives the exit status. */
  run(args: string[]): Promise<number>;
}

const COMMANDS: Record<string, Command> = {
  serve: {
    usage: '',
    about: 'Serve MCP over HTTP. This is the default.',
    run: async (args) => (await import('./commands/serve.ts')).serve(args),
  },
  stdio: {
    usage: '',
    about: 'Serve one desktop client over standard input and output.',
    run: async (args) => (await import('./commands/stdio.ts')).stdio(args),
  },
  doctor: {
    usage: '[--production | --stdio] [< TOKEN_FILE]',
    about: 'Check the set-up, and an access token given on standard input. --production makes warnings fail.',
    run: async (args) => (await import('./commands/doctor/doctor.ts')).doctor(args),
  },
  'policy check': {
    usage: '[FILE]',
    about: 'List every problem in a policy file, with its line.',
    run: async (args) => (await import('./commands/policy.ts')).policyCheck(args),
  },
  'policy explain': {
    usage: '[FILE] --subject S | --key K [--group G]... --tool T [--project P] [--branch B] [--path F]...',
    about: 'Say whether a call would be allowed, and why.',
    run: async (args) => (await import('./commands/policy.ts')).policyExplain(args),
  },
  'keys create': {
    usage: 'NAME [--scopes read,write] [--days 90]',
    about: 'Make an API key. Only its hash is stored.',
    run: async (args) => (await import('./commands/keys.ts')).keysCreate(args),
  },
  'audit verify': {
    usage: 'FILE... [--public-key PEM_FILE] [--partial] [--json]',
    about: 'Check that no audit record was edited, removed or reordered.',
    run: async (args) => (await import('./commands/audit-verify.ts')).auditVerify(args),
  },
};

function help(names: string[]): string {
  const entries = names.map(
    (name) => `  ${`gitlab-mcp ${name} ${COMMANDS[name]?.usage}`.trim()}\n      ${COMMANDS[name]?.about}`,
  );
  return `Usage:\n${entries.join('\n')}\n  gitlab-mcp --help | --version\n\nSettings come from the environment or .env; .env.example lists them.\n`;
}

async function main(typed: string[]): Promise<number> {
  const names = Object.keys(COMMANDS);
  const args = typed.length > 0 ? typed : ['serve'];
  const name = names.find((each) =>
    each.split(' ').every((word, index) => args[index]?.toLowerCase() === word),
  );
  if (args.includes('--help') || args.includes('-h') || args[0] === 'help') {
    process.stdout.write(help(name ? [name] : names));
    return 0;
  }
  if (args[0] === '--version' || args[0] === '-v') {
    process.stdout.write(`${VERSION}\n`);
    return 0;
  }
  if (!name) {
    process.stderr.write(`Unknown command.${didYouMean(args.slice(0, 2).join(' '), names)}\n${help(names)}`);
    return 2;
  }
  try {
    return await COMMANDS[name]!.run(args.slice(name.split(' ').length));
  } catch (error) {
    const misused = String((error as NodeJS.ErrnoException).code).startsWith('ERR_PARSE_ARGS');
    if (!misused && !(error instanceof CodedError)) throw error;
    process.stderr.write(`${(error as Error).message}\n${misused ? help([name]) : ''}`);
    return misused ? 2 : 1;
  }
}

// The bundle is a script, in which nothing can be awaited at the top level.
export const finished = main(process.argv.slice(2)).then((status) => (process.exitCode = status));
