import { artifactRoutes } from './artifacts.ts';
import { jobRoutes } from './job-routes.ts';
import { lintRoutes } from './lint.ts';
import { pipelineRoutes } from './pipeline-routes.ts';
import { testReportRoutes } from './test-reports.ts';

export const DELIVERY_AREAS = [pipelineRoutes, jobRoutes, testReportRoutes, artifactRoutes, lintRoutes];
