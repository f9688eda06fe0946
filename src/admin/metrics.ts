import { Counter, Gauge, Histogram, Registry } from 'prom-client';
import type { AdminOptions } from './options.ts';

const PREFIX = 'gitlab_mcp_';
const SECONDS = [0.005, 0.025, 0.1, 0.25, 0.5, 1, 2.5, 10, 60];

/** Every label comes from a closed list: the catalogue, the error codes, HTTP methods and status classes. */
export function createMetrics({ telemetry, transport, audit, policy, state }: AdminOptions): Registry {
  const registry = new Registry();
  const metric = (
    name: string,
    help: string,
    ...labelNames: string[]
  ): { name: string; help: string; labelNames: string[]; registers: Registry[] } => ({
    name: PREFIX + name,
    help,
    labelNames,
    registers: [registry],
  });

  const calls = new Counter(metric('calls_total', 'Tool calls, by how they ended.', 'tool', 'code'));
  const refusals = new Counter(metric('refusals_total', 'Calls that the gate turned away.', 'reason'));
  const callSeconds = new Histogram({
    ...metric('call_seconds', 'How long tool calls took.'),
    buckets: SECONDS,
  });
  telemetry.on('call', ({ tool, code, refused, seconds }) => {
    calls.inc({ tool, code });
    if (refused) refusals.inc({ reason: code });
    callSeconds.observe(seconds);
  });

  const gitlabSeconds = new Histogram({
    ...metric('gitlab_request_seconds', 'How long GitLab took to answer.', 'method', 'status'),
    buckets: SECONDS,
  });
  telemetry.on('gitlabRequest', ({ method, status, seconds }) => {
    gitlabSeconds.observe({ method, status: status ? `${Math.floor(status / 100)}xx` : 'none' }, seconds);
  });

  const gauges: [name: string, help: string, read: () => number | boolean][] = [
    ['breaker_open', '1 while requests to GitLab are held back.', () => transport.breakerIsOpen()],
    ['audit_failing', '1 while the audit log cannot be written.', () => !audit.status().stored],
    ['audit_sink_backlog', 'Records that wait for the audit sink.', () => audit.status().sinkBacklog],
    [
      'policy_failing',
      '1 while the policy file is bad and an older one is in force.',
      () => !!policy.lastError(),
    ],
    ['valkey_down', '1 while Valkey is set and unavailable.', () => state.health() === 'down'],
  ];
  for (const [name, help, read] of gauges) {
    new Gauge({
      ...metric(name, help),
      collect() {
        this.set(Number(read()));
      },
    });
  }
  new Counter({
    ...metric('audit_sink_lost_total', "Records dropped from the sink's buffer."),
    collect() {
      this.reset();
      this.inc(audit.status().sinkLost);
    },
  });
  return registry;
}
