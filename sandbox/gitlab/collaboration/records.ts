import type { Json } from '../http/call.ts';
import { accessLevel, canReadCode, canSee, isAvailable, ROLE } from '../model/permissions.ts';
import type { Namespace, Project, User } from '../model/types.ts';

export type Place = Project | Namespace;

export interface Label {
  id: number;
  place: Place;
  name: string;
  color: string;
  description: string | null;
  priority: number | null;
}

export interface Milestone {
  id: number;
  iid: number;
  place: Place;
  title: string;
  description: string | null;
  state: 'active' | 'closed';
  startDate: string | null;
  dueDate: string | null;
  createdAt: string;
  updatedAt: string;
}

export interface Iteration {
  id: number;
  group: Namespace;
  title: string | null;
  startDate: string;
  dueDate: string;
}

export interface Epic {
  kind: 'Epic';
  /** Its work item's. */
  id: number;
  iid: number;
  group: Namespace;
  title: string;
  confidential: boolean;
}

export interface Position extends Json {
  head_sha: string;
  old_path: string | null;
  new_path: string | null;
  old_line: number | null;
  new_line: number | null;
}

export interface Suggestion {
  id: number;
  fromLine: number;
  toLine: number;
  fromContent: string;
  toContent: string;
  applied: boolean;
}

export interface Note {
  id: number;
  discussion: Discussion;
  body: string;
  author: User;
  system: boolean;
  internal: boolean;
  createdAt: string;
  updatedAt: string;
  resolution?: { by: User; at: string };
  suggestions: Suggestion[];
}

export interface Discussion {
  id: string;
  /** A lone comment, until someone replies to it. */
  individual: boolean;
  position?: Position;
  notes: Note[];
}

export interface Common {
  id: number;
  iid: number;
  project: Project;
  title: string;
  description: string | null;
  state: 'opened' | 'closed' | 'merged';
  author: User;
  assignees: User[];
  labels: Label[];
  milestone?: Milestone;
  /** In seconds. */
  timeEstimate?: number;
  timeSpent?: number;
  locked: boolean | null;
  createdAt: string;
  updatedAt: string;
  closure?: { by: User; at: string };
  discussions: Map<string, Discussion>;
  notes: Note[];
}

export interface Issue extends Common {
  kind: 'Issue';
  type: string;
  confidential: boolean;
  dueDate: string | null;
  weight: number | null;
  startDate?: string;
  /** As GraphQL spells it, such as `onTrack`. */
  healthStatus?: string;
  movedTo?: Issue;
  duplicateOf?: Issue;
  parent?: Issue | Epic;
  iteration?: Iteration;
  /** Its place among the statuses. */
  status?: number;
  /** Who wrote to Service Desk. They are emailed every comment that is not internal. */
  externalAuthor?: string;
  links: IssueLink[];
}

/** Both ends hold the same link. */
export interface IssueLink {
  id: number;
  source: Issue;
  target: Issue;
  blocks: boolean;
  createdAt: string;
}

export interface DiffVersion {
  id: number;
  base: string;
  /** The target branch's tip when the version was made. */
  start: string;
  head: string;
  createdAt: string;
}

export interface MergeOptions {
  user: User;
  message?: string;
  squashMessage?: string;
  removeSourceBranch?: boolean;
}

export interface MergeRequest extends Common {
  kind: 'MergeRequest';
  sourceProject: Project;
  sourceBranch: string;
  targetBranch: string;
  headSha: string;
  /** Newest first. */
  versions: [DiffVersion, ...DiffVersion[]];
  /** The commits of the newest version, newest first. */
  commits: { id: string; message: string }[];
  reviewers: User[];
  approvals: Map<User, string>;
  squash: boolean;
  removeSourceBranch: boolean | null;
  allowCollaboration: boolean;
  /** The diff is not ready before this time, nor while reads are left. */
  preparing: { until: number; reads: number };
  rebasing: boolean;
  mergeError: string | null;
  autoMerge?: MergeOptions;
  merge?: MergeOptions & { at: string; commit: string | null; squashCommit: string | null };
}

export type Issuable = Issue | MergeRequest;

export interface Reaction {
  id: number;
  name: string;
  user: User;
  createdAt: string;
  on: Issuable | Note;
}

export const reactions = (): Set<Reaction> => new Set();

export const votes = (item: Issuable, emoji: 'thumbsup' | 'thumbsdown'): number =>
  [...item.project.state.of(reactions)].filter(({ on, name }) => on === item && name === emoji).length;

export const issues = (): Map<number, Issue> => new Map();
export const mergeRequests = (): Map<number, MergeRequest> => new Map();

export const issuesOf = (project: Project): Issue[] => [...project.state.of(issues).values()];
export const mergeRequestsOf = (project: Project): MergeRequest[] => [
  ...project.state.of(mergeRequests).values(),
];

/** The merge requests that a project's branches can be part of: its own, and its upstream's. */
export const mergeRequestsAround = (project: Project): MergeRequest[] =>
  [project, project.forkedFrom].flatMap((target) => (target ? mergeRequestsOf(target) : []));

export const isProject = (place: Place): place is Project => 'namespace' in place;

/** A project or group, then the groups above it. */
export function lineage(place: Place): Place[] {
  const parent = isProject(place) ? place.namespace : place.parent;
  return parent ? [place, ...lineage(parent)] : [place];
}

const isInvolved = (user: User | undefined, item: Issuable): boolean =>
  user !== undefined && (item.author === user || item.assignees.includes(user));

/** Whether the user may set labels, assignees and the like. */
export const canAdminister = (user: User | undefined, item: Issuable): boolean =>
  accessLevel(user, item.project) >= (item.kind === 'Issue' ? ROLE.planner : ROLE.developer);

export const canUpdate = (user: User | undefined, item: Issuable): boolean =>
  !item.project.archived && (canAdminister(user, item) || isInvolved(user, item));

export const canReadMergeRequests = (user: User | undefined, project: Project): boolean =>
  canReadCode(user, project) && isAvailable(user, project, 'merge_requests');

export function canRead(user: User | undefined, item: Issuable): boolean {
  if (item.kind === 'MergeRequest') return canReadMergeRequests(user, item.project);
  if (!isAvailable(user, item.project, 'issues')) return false;
  return (
    canSee(user, item.project) && (!item.confidential || canAdminister(user, item) || isInvolved(user, item))
  );
}

export const canReadNote = (user: User | undefined, item: Issuable, note: Note): boolean =>
  !note.internal || accessLevel(user, item.project) >= ROLE.planner;

/** Such as `#7`, or `acme/shop!7` as seen from anywhere else. */
export const reference = (item: Issuable, from?: Project): string =>
  `${from === item.project ? '' : item.project.fullPath}${item.kind === 'Issue' ? '#' : '!'}${item.iid}`;

const DRAFT_PREFIX = /^(?:(?:\[draft\]|\(draft\)|draft:)\s*)+/i;
export const isDraft = (item: Issuable): boolean => DRAFT_PREFIX.test(item.title);
export const readyTitle = (item: Issuable): string => item.title.replace(DRAFT_PREFIX, '');
