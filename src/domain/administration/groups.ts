import { invalidArgument, notFound, quoted } from '../../errors/errors.ts';
import { isWider, type Visibility } from '../../gate/effect.ts';
import type { Context, Project } from '../../gate/tool.ts';
import type { Loose } from '../../gitlab/gitlab.ts';

export interface GroupSettings {
  name?: string;
  description?: string;
  visibility?: Visibility;
}

export type Group = Loose<GroupSettings & { full_path: string; web_url: string }>;

/** A project or a group that exists, for the tools that administer either. */
export async function openPlace(
  { projects }: Context,
  { project, group }: { project?: string; group?: string },
): Promise<Project> {
  if (!project === !group) throw invalidArgument('Give either project or group.');
  const place = await (project ? projects.open(project) : projects.openGroup(group!));
  if (place.id < 0) throw notFound(`Group ${quoted(place.path)} was not found. lookup lists the groups.`);
  return place;
}

/** Creates the group if it is missing, and otherwise changes what differs. */
export async function saveGroup(
  { projects }: Context,
  typed: string,
  settings: GroupSettings,
): Promise<{ result: 'created' | 'updated' | 'nothing to change'; group: Group }> {
  const place = await projects.openGroup(typed);
  const { path, info } = place;
  const isNew = place.id < 0;
  const differing = Object.entries(settings).filter(
    ([name, value]) => value !== undefined && value !== info[name as 'name'],
  );
  if (!isNew && differing.length === 0)
    return { result: 'nothing to change', group: { ...info, full_path: path } as Group };

  const cut = path.lastIndexOf('/');
  const parentId = isNew && cut > 0 ? await projects.idOfGroup(path.slice(0, cut)) : undefined;
  const before = isNew ? 'private' : (info.visibility as Visibility);
  const { visibility = before } = settings;
  const widens = isWider(visibility, before);
  const object = `${isNew ? 'a new' : 'the'} group, ${visibility}`;
  const writer = await place.authorize(
    visibility === before
      ? { kind: 'save', object }
      : { kind: widens ? 'widen_access' : 'narrow_access', object, visibility },
  );
  if (!isNew)
    return {
      result: 'updated',
      group: (await writer.send((api, id) => api.groups.edit(id, Object.fromEntries(differing)))) as Group,
    };
  const slug = path.slice(cut + 1);
  const options = { description: settings.description, visibility, parentId };
  return {
    result: 'created',
    group: (await writer.send((api) => api.groups.create(settings.name ?? slug, slug, options))) as Group,
  };
}
