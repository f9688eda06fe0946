import { z } from 'zod';
import { CodedError, hasCode } from '../../errors.ts';
import type { Project } from '../../gate/project.ts';
import type { Reply } from '../../gate/reply.ts';
import { CONTENT_TOKENS } from '../../gate/tokens.ts';
import { at, below } from '../../gitlab/endpoint.ts';
import { isLink, parseLink } from '../../gitlab/links.ts';
import { quoted } from '../../spelling.ts';
import { FileWindow, splitRange } from '../file-window.ts';
import { numbered } from '../inputs.ts';
import { ciTool } from '../pipelines/ci-tool.ts';
import { fetchJob, jobUrl } from '../pipelines/model.ts';
import { cleanPath } from '../repository/paths.ts';
import { day, inUrl } from '../views.ts';

/** The path inside the archive, from a path or from the URL of one of this job's artifacts. */
function pathIn(project: Project, job: number, typed: string): string {
  let path: string | undefined = typed;
  if (isLink(typed) && typed.includes('://')) {
    const link = parseLink(typed, project.gitlabUrl);
    const [, id, inside] = /^jobs\/(\d+)\/artifacts\/(?:file|raw|external_file)\/(.+)/.exec(link.page) ?? [];
    path =
      link.project.toLowerCase() === project.path.toLowerCase() && Number(id) === job ? inside : undefined;
  }
  path &&= cleanPath(path);
  if (path) return path;
  throw new CodedError(
    'invalid_argument',
    `Give the path of a file in the artifacts of job ${job}, such as reports/lint.txt.`,
  );
}

async function whyMissing(project: Project, id: number, path: string): Promise<string> {
  const { artifacts_expire_at: expiry, artifacts_file: archive } = await fetchJob(project, id);
  if (!archive && expiry && Date.parse(expiry) < Date.now())
    return `The artifacts of job ${id} expired on ${day(expiry)}. Running the job again makes new ones.`;
  if (!archive) return `Job ${id} kept no artifacts. Only files under artifacts:paths can be read.`;
  return `The artifacts of job ${id} have no file ${quoted(path)}. Its artifacts:paths in the CI configuration say what it keeps.`;
}

export const readArtifact = ciTool({
  name: 'read_artifact',
  title: 'Read an artifact',
  access: 'read',
  description: "Read one text file from a job's artifacts. The path may end in #L10-40.",
  input: { job: numbered('jobs'), path: z.string() },
  async run({ job, path: typed }, { project, guard }): Promise<Reply> {
    const { path: named, range } = splitRange(typed);
    const path = pathIn(project, job, named);
    const window = new FileWindow(range, guard);
    try {
      await project.rest.stream(below(at`jobs/${job}/artifacts`, path), {
        onChunk: window.push,
        download: true,
      });
    } catch (error) {
      // Workhorse, which opens the archive, answers a missing entry with a 404 in plain text.
      if (!hasCode(error, 'not_found', 'gitlab_reply') || error.facts.status !== 404) throw error;
      throw new CodedError('not_found', await whyMissing(project, job, path));
    }
    const { fields, rest } = window.end().within(CONTENT_TOKENS);
    return {
      data: {
        path,
        url: `${jobUrl(project, job)}/artifacts/file/${inUrl(path)}`,
        ...fields,
        rest: rest && path + rest,
      },
    };
  },
});
