import type { Project } from '../../gate/tool.ts';
import { incompleteReply } from '../reading.ts';
import { touchesPath } from '../repository/diffs.ts';

const PATHS = `query MergeRequestPaths($fullPath: ID!, $iids: [String!]) {
  project(fullPath: $fullPath) { mergeRequests(iids: $iids) { nodes { iid diffStats { path } } } }
}`;

interface Paths {
  project: { mergeRequests: { nodes: { iid: string; diffStats: { path: string }[] }[] } };
}

/** Those of these merge requests that change a file or folder. REST would take a whole diff for each. */
export async function touching({ gitlab }: Project, iids: number[], path: string): Promise<Set<number>> {
  if (iids.length === 0) return new Set();
  const nodes = (await gitlab.graphql<Paths>(PATHS, { iids: iids.map(String) })).project?.mergeRequests
    ?.nodes;
  if (nodes?.filter((node) => node?.diffStats).length !== iids.length)
    throw incompleteReply('the changed files');
  const found = nodes.filter(({ diffStats }) =>
    diffStats!.some((file) => touchesPath({ new_path: file.path }, path)),
  );
  return new Set(found.map(({ iid }) => Number(iid)));
}
