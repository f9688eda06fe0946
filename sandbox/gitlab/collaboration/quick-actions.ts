import { Parser } from 'commonmark';
import type { Json } from '../http/call.ts';
import type { Instance } from '../model/instance.ts';
import type { User } from '../model/types.ts';
import type { Actor } from './activity.ts';
import { setConfidential, setPeople, setState, setTitle } from './changes.ts';
import { availableLabels, exclusive } from './labels.ts';
import { availableMilestones } from './milestones.ts';
import { canAdminister, canUpdate, isDraft, type Issuable, type Label, readyTitle } from './records.ts';
import { setLabels } from './resource-events.ts';

/** Returns what it did, or something false if it does not apply here. */
type QuickAction = (actor: Actor, item: Issuable, argument: string) => Outcome | Promise<Outcome>;
type Outcome = string | false;

interface Command {
  name: string;
  argument: string;
}

const peopleIn = ({ gitlab, user }: Actor, argument: string): User[] =>
  argument
    .split(/[\s,]+/)
    .flatMap((name) => (name === 'me' ? user : (gitlab.user(name.replace(/^@/, '')) ?? [])));

function labelsIn(item: Issuable, argument: string): Label[] {
  const names = [...argument.matchAll(/"([^"]+)"|[^\s~",]+/g)].map(([bare, quoted]) => quoted ?? bare);
  return availableLabels(item.project).filter(({ name }) => names.includes(name));
}

/** An action that has the same summary whenever its condition holds. */
function action(
  allowed: (user: User, item: Issuable) => boolean,
  summary: string,
  run: (...args: Parameters<QuickAction>) => unknown,
): QuickAction {
  return (actor, item, argument) => {
    if (!allowed(actor.user, item)) return false;
    run(actor, item, argument);
    return summary;
  };
}

const whenIn =
  (state: string) =>
  (user: User, item: Issuable): boolean =>
    item.state === state && canUpdate(user, item);
const onMergeRequest = (user: User, item: Issuable): boolean =>
  item.kind === 'MergeRequest' && canUpdate(user, item);

/** By name. Issues and merge requests add their own. */
export const quickActions = (): Map<string, QuickAction> =>
  new Map(
    Object.entries({
      close: action(whenIn('opened'), 'Closed this item.', (actor, item) => setState(actor, item, 'close')),
      reopen: action(whenIn('closed'), 'Reopened this item.', (actor, item) =>
        setState(actor, item, 'reopen'),
      ),
      title: action(
        canUpdate,
        'Changed the title.',
        (actor, item, title) => title && setTitle(actor, item, title),
      ),
      draft: action(
        onMergeRequest,
        'Marked this merge request as a draft.',
        (actor, item) => isDraft(item) || setTitle(actor, item, `Draft: ${item.title}`),
      ),
      ready: action(onMergeRequest, 'Marked this merge request as ready.', (actor, item) =>
        setTitle(actor, item, readyTitle(item)),
      ),
      assign: action(canAdminister, 'Assigned.', (actor, item, names) =>
        setPeople(actor, item, 'assignees', [...item.assignees, ...peopleIn(actor, names)]),
      ),
      unassign: action(canAdminister, 'Removed assignees.', (actor, item, names) =>
        setPeople(
          actor,
          item,
          'assignees',
          item.assignees.filter((person) => names && !peopleIn(actor, names).includes(person)),
        ),
      ),
      assign_reviewer: action(
        onMergeRequest,
        'Assigned reviewers.',
        (actor, item, names) =>
          item.kind === 'MergeRequest' &&
          setPeople(actor, item, 'reviewers', [...item.reviewers, ...peopleIn(actor, names)]),
      ),
      label: action(canAdminister, 'Added labels.', (actor, item, names) =>
        setLabels(actor, item, exclusive(actor.gitlab, [...item.labels, ...labelsIn(item, names)])),
      ),
      unlabel: action(canAdminister, 'Removed labels.', (actor, item, names) =>
        setLabels(
          actor,
          item,
          item.labels.filter((label) => names && !labelsIn(item, names).includes(label)),
        ),
      ),
      milestone: action(
        canAdminister,
        'Set the milestone.',
        (_actor, item, name) =>
          (item.milestone =
            availableMilestones(item.project).find(({ title }) => title === name.replace(/^%|"/g, '')) ??
            item.milestone),
      ),
      confidential: action(
        canAdminister,
        'Made this issue confidential.',
        (actor, item) => item.kind === 'Issue' && setConfidential(actor, item, true),
      ),
      lock: action(canAdminister, 'Locked the discussion.', (_actor, item) => (item.locked = true)),
      unlock: action(canAdminister, 'Unlocked the discussion.', (_actor, item) => (item.locked = false)),
    }),
  );

const ALIASES = new Map([
  ['labels', 'label'],
  ['remove_label', 'unlabel'],
  ['reviewer', 'assign_reviewer'],
]);

/** Takes out the lines of top-level paragraphs that start, in column 0, with a known command. CRs go first. */
export function extractCommands(gitlab: Instance, source: string): { text: string; commands: Command[] } {
  const text = source.replaceAll('\r', '');
  if (!/^\//m.test(text)) return { text: text.trimEnd(), commands: [] };
  const lines: (string | undefined)[] = text.split('\n');
  const commands: Command[] = [];
  let quoted = false;
  for (let block = new Parser().parse(text).firstChild; block; block = block.next) {
    const [[first], [last]] = block.sourcepos;
    // GitLab's own quotes, fenced by `>>>`, are empty quotes to CommonMark.
    if (block.type === 'block_quote' && lines[first - 1]?.trim() === '>>>') quoted = !quoted;
    if (block.type !== 'paragraph' || quoted) continue;
    // Backticks pair up across the lines of a paragraph, and hide what lies between them.
    const visible = lines
      .slice(first - 1, last)
      .join('\n')
      .replace(/^\/.*|`[^]+?`/gm, (part) => (part[0] === '/' ? part : part.replace(/[^\n]/g, 'x')))
      .split('\n');
    for (let index = first - 1; index < last; index++) {
      const [, word = '', argument = ''] =
        /^\/(\w+)(?: (.*))?$/.exec(visible[index - first + 1]?.trimEnd() ?? '') ?? [];
      const name = ALIASES.get(word.toLowerCase()) ?? word.toLowerCase();
      if (!gitlab.state.of(quickActions).has(name)) continue;
      commands.push({ name, argument: argument.trim() });
      lines[index] = undefined;
    }
  }
  return {
    text: lines
      .filter((line) => line !== undefined)
      .join('\n')
      .trimEnd(),
    commands,
  };
}

/** Commands of one name give one parameter, and GitLab skips it only if the stored description gave the very same. */
export function commandsToRun(gitlab: Instance, stored: string, next: string): Command[] {
  const [held = [], commands = []] = [stored, next].map((text) => extractCommands(gitlab, text).commands);
  const parameter = (list: Command[], name: string): string =>
    JSON.stringify(list.flatMap((command) => (command.name === name ? command.argument : [])));
  return commands.filter(({ name }) => parameter(commands, name) !== parameter(held, name));
}

export async function runCommands(
  actor: Actor,
  item: Issuable,
  commands: Command[],
): Promise<{ changes: Json; summary: string[] }> {
  const changes: Json = {};
  const summary: string[] = [];
  for (const { name, argument } of commands) {
    const outcome = await actor.gitlab.state.of(quickActions).get(name)?.(actor, item, argument);
    if (!outcome) continue;
    summary.push(outcome);
    if (name === 'close' || name === 'reopen') changes.state_event = name;
    else changes[name] = argument || true;
  }
  return { changes, summary };
}
