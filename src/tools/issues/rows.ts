import { assigneesOf, type Issue } from '../../domain/issues/issue.ts';
import { iterationName } from '../../domain/issues/iterations.ts';
import type { Guard } from '../../gate/tool.ts';
import { COMMENT_CLOSES, COMMENT_OPENS } from '../../guardrails/findings.ts';
import { day, excerpt, type Fields, ifSet } from '../../replies/replies.ts';

/** More than the instructions of a long issue template. */
const OPENING_CHARACTERS = 3000;
export const MAY_REPEAT = [
  'type',
  'labels',
  'assignees',
  'milestone',
  'iteration',
  'due',
  'author',
  'updated',
];

/** What the author wrote first. A template's headings and hidden instructions are the same in every issue. */
function gistOf(description: string, guard: Guard, search = ''): string {
  const [first, ...commented] = guard
    .maskProse(description, OPENING_CHARACTERS)
    .slice(0, OPENING_CHARACTERS)
    .split(COMMENT_OPENS);
  const visible = [first, ...commented.map((part) => part.split(COMMENT_CLOSES)[1])].join(' ');
  const text = visible.replace(/^ {0,3}#{1,6} .*/gm, '').trim() || visible;
  // After a search, the line that matched says more than the first.
  const word = search
    .toLowerCase()
    .split(/\s+/)
    .toSorted((a, b) => b.length - a.length)[0]!;
  const lines = text.split('\n');
  const at = lines.findIndex((line) => line.toLowerCase().includes(word));
  return at > 0 ? `…${lines.slice(at).join('\n')}` : text;
}

export function issueRow(
  issue: Issue,
  withState: boolean,
  gist: { characters: number; search?: string },
  guard: Guard,
): Fields {
  return {
    iid: issue.iid,
    title: issue.title,
    type: issue.issue_type === 'issue' ? undefined : issue.issue_type,
    state: withState ? issue.state : undefined,
    labels: issue.labels,
    assignees: assigneesOf(issue),
    milestone: issue.milestone?.title,
    iteration: issue.iteration ? iterationName(issue.iteration) : undefined,
    weight: issue.weight,
    due: issue.due_date,
    confidential: ifSet(issue.confidential),
    author: issue.author?.username,
    comments: issue.user_notes_count || undefined,
    updated: day(issue.updated_at),
    description: excerpt(
      gist.characters > 0 ? issue.description && gistOf(issue.description, guard, gist.search) : undefined,
      gist.characters,
    ),
  };
}
