import { placeRef } from '../../domain/inputs.ts';
import { newestPipeline } from '../../domain/pipelines/pipeline.ts';
import { orUndefined } from '../../domain/reading.ts';
import { findCommit, notingTwin, unknownRef } from '../../domain/repository/commits.ts';
import { readFile } from '../../domain/repository/file-reader.ts';
import { placeOf } from '../../domain/repository/place.ts';
import { entryLabel, treePager } from '../../domain/repository/tree.ts';
import { WHOLE_FILE } from '../../domain/text/file-window.ts';
import { TextAllowance } from '../../domain/text/text-allowance.ts';
import { CodedError, invalidArgument, quoted } from '../../errors/errors.ts';
import { type ProjectContext, projectTool } from '../../gate/tool.ts';
import { MAX_PER_PAGE, withoutRefPrefix } from '../../gitlab/gitlab.ts';
import { day, type Fields, ifAny, prose, type Reply } from '../../replies/replies.ts';
import { DESCRIPTION_TOKENS, projectSummary } from './views.ts';

const README_TOKENS = 700;

async function readmeOf({ project, guard, countMemory }: ProjectContext, ref: string): Promise<Fields> {
  const path = project.info.readme_url?.split('/').at(-1);
  const file =
    path &&
    (await readFile(
      project,
      { path: decodeURIComponent(path), ref, range: WHOLE_FILE },
      guard,
      new TextAllowance(countMemory),
    ));
  return file
    ? { readme: prose(file.window.text, { tokens: README_TOKENS, rest: `read_files has all of ${path}.` }) }
    : {};
}

export const getProject = projectTool({
  name: 'get_project',
  title: 'Get a project',
  access: 'read',
  showsActivity: true,
  description: "A project's default branch, top-level files, README and latest pipeline.",
  input: { ref: placeRef },
  async run(args, context): Promise<Reply> {
    const { project, projects, guard, note } = context;
    const { info } = project;
    const upstream = info.forked_from_project?.path_with_namespace;
    // A function, since the count of issues is known only once the lookup has answered.
    const summary = (): Fields => ({
      ...projectSummary(info),
      description: prose(info.description, {
        tokens: DESCRIPTION_TOKENS,
        rest: "The project's URL shows it all.",
      }),
      clone: ifAny([info.http_url_to_repo, info.ssh_url_to_repo].filter(Boolean)),
      stars: info.star_count || undefined,
      open_issues: info.open_issues_count,
      fork_of: upstream && projects.admits(upstream) ? upstream : undefined,
    });
    if (!info.default_branch || info.empty_repo) {
      await projects.confirmed();
      return { data: { ...summary(), repository: info.empty_repo ? 'empty' : 'not readable' } };
    }

    // One part that fails does not hide the others.
    const part = <Part>(name: string, read: Promise<Part>): Promise<Part | undefined> =>
      read.catch((error: unknown) => {
        if (!(error instanceof CodedError)) throw error;
        note(`The ${name} is unavailable: ${error.message}`);
        return undefined;
      });
    const { within, revision, ref: named } = await placeOf(context, [], args.ref);
    if (within)
      throw invalidArgument(
        `The URL names ${quoted(within)}, which open_link reads. Give the project's path alone.`,
      );
    const ref = withoutRefPrefix(named);
    const [commit, tree, readme, pipeline] = await Promise.all([
      part(
        'last commit',
        notingTwin(
          context,
          named,
          findCommit(project, revision).then((found) => found ?? null),
        ),
      ),
      part('file list', treePager(project, revision, '')(undefined, MAX_PER_PAGE)),
      part('README', readmeOf(context, revision)),
      part('pipeline', orUndefined(newestPipeline(project, { ref }))),
    ]);

    if (commit === null && ref !== info.default_branch) throw unknownRef(project, ref);
    const isOlder = commit && pipeline?.sha && pipeline.sha !== commit.id;
    return {
      data: {
        ...summary(),
        ref: ref === info.default_branch ? undefined : ref,
        commit: commit?.id,
        last_commit: commit && [day(commit.committed_date), commit.author_name, commit.title?.split('\n')[0]],
        pipeline:
          pipeline &&
          `${pipeline.id} ${pipeline.status ?? ''} ${day(pipeline.updated_at) ?? ''}`.trim() +
            (isOlder ? ', of an older commit' : ''),
        files: tree?.items.map((entry) => entryLabel(entry, guard)),
        more_files: tree?.next && 'list_files has the rest.',
        ...readme,
      },
    };
  },
});
