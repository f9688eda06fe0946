import { artifactRoutes } from './artifacts.ts';
import { commitStatusRoutes } from './commit-statuses.ts';
import { environmentRoutes } from './environment-routes.ts';
import { jobRoutes } from './job-routes.ts';
import { lintRoutes } from './lint.ts';
import { mergeRequestPipelineRoutes } from './merge-request-pipelines.ts';
import { pipelineRoutes } from './pipeline-routes.ts';
import { pipelinesOnPush } from './push-pipelines.ts';
import { releaseRoutes } from './releases.ts';
import { testReportRoutes } from './test-reports.ts';
import { variableRoutes } from './variables.ts';
import { vulnerabilityRoutes } from './vulnerabilities.ts';
import { vulnerabilityQueries } from './vulnerability-queries.ts';
import { wikiRoutes } from './wiki-routes.ts';

export const DELIVERY_AREAS = [
  pipelineRoutes,
  mergeRequestPipelineRoutes,
  pipelinesOnPush,
  jobRoutes,
  commitStatusRoutes,
  testReportRoutes,
  artifactRoutes,
  lintRoutes,
  environmentRoutes,
  variableRoutes,
  releaseRoutes,
  wikiRoutes,
  vulnerabilityRoutes,
  vulnerabilityQueries,
];
