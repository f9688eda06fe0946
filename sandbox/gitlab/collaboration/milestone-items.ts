import type { Call } from '../http/call.ts';
import { paginate, sortBy } from '../http/paging.ts';
import type { Router } from '../http/router.ts';
import type { Instance } from '../model/instance.ts';
import type { Project } from '../model/types.ts';
import { byLabelPriority } from './filters.ts';
import { issueEntity } from './issues.ts';
import { mergeRequestList } from './merge-request-entity.ts';
import { findMilestone, milestones } from './milestones.ts';
import { PLACES, requirePlanner } from './places.ts';
import { canRead, type Issuable, issuesOf, mergeRequestsOf, type Milestone } from './records.ts';

const itemsIn = <T extends Issuable>(
  gitlab: Instance,
  milestone: Milestone,
  itemsOf: (project: Project) => T[],
): T[] => [...gitlab.projects.values()].flatMap(itemsOf).filter((item) => item.milestone === milestone);

/** What a milestone holds, and its deletion, which frees them. */
export function milestoneItemRoutes(api: Router, gitlab: Instance): void {
  for (const [prefix, find] of PLACES) {
    const base = `${prefix}/milestones/:milestone_id`;
    const page = <T extends Issuable>(call: Call, itemsOf: (project: Project) => T[]): T[] => {
      const items = itemsIn(gitlab, findMilestone(call, find(call)), itemsOf).filter((item) =>
        canRead(call.user, item),
      );
      return paginate(call, sortBy(items.reverse(), byLabelPriority));
    };
    api.get(`${base}/issues`, (call) => page(call, issuesOf).map((issue) => issueEntity(call, issue)));
    api.get(`${base}/merge_requests`, (call) => mergeRequestList(call, page(call, mergeRequestsOf)));
    api.delete(base, (call) => {
      const place = find(call);
      requirePlanner(call, place);
      const [milestone, all] = [findMilestone(call, place), place.state.of(milestones)];
      for (const itemsOf of [issuesOf, mergeRequestsOf])
        for (const item of itemsIn<Issuable>(gitlab, milestone, itemsOf)) item.milestone = undefined;
      all.splice(all.indexOf(milestone), 1);
    });
  }
}
