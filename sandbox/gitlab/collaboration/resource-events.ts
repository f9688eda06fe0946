import { userBasic } from '../entities/accounts.ts';
import type { Call, Json } from '../http/call.ts';
import { paginate } from '../http/paging.ts';
import type { Router } from '../http/router.ts';
import { now } from '../model/instance.ts';
import type { User } from '../model/types.ts';
import type { Actor } from './activity.ts';
import { labelBasic } from './labels.ts';
import type { Issuable, Label } from './records.ts';

type Kind = 'label' | 'state';

const resourceEvents = (): {
  id: number;
  item: Issuable;
  kind: Kind;
  user: User;
  at: string;
  fields: Json;
}[] => [];

function record({ gitlab, user }: Actor, item: Issuable, kind: Kind, fields: Json): void {
  item.project.state
    .of(resourceEvents)
    .push({ id: gitlab.nextId(`${kind} event`), item, kind, user, at: now(), fields });
}

export const recordState = (actor: Actor, item: Issuable, state: string): void =>
  record(actor, item, 'state', { source_commit: null, source_merge_request_id: null, state });

export function setLabels(actor: Actor, item: Issuable, labels: Label[]): void {
  for (const label of new Set([...labels, ...item.labels])) {
    const isKept = labels.includes(label);
    if (isKept !== item.labels.includes(label))
      record(actor, item, 'label', { label: labelBasic(label), action: isKept ? 'add' : 'remove' });
  }
  item.labels = labels;
}

export function resourceEventRoutes(api: Router, base: string, find: (call: Call) => Issuable): void {
  for (const kind of ['label', 'state'])
    api.get(`${base}/resource_${kind}_events`, (call) => {
      const item = find(call);
      const rows = item.project.state
        .of(resourceEvents)
        .filter((each) => each.item === item && each.kind === kind);
      return paginate(call, rows).map(({ id, user, at, fields }) => ({
        id,
        user: userBasic(call.gitlab, user),
        created_at: at,
        resource_type: item.kind,
        resource_id: item.id,
        ...fields,
      }));
    });
}
