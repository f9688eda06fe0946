import type { TrialJob } from '../job.ts';
import { CHANGES } from './changes.ts';
import { CODE } from './code.ts';
import { PIPELINES } from './pipelines.ts';
import { PLANNING } from './planning.ts';
import { REVIEWS } from './reviews.ts';

export const JOBS: TrialJob[] = [...CODE, ...CHANGES, ...REVIEWS, ...PIPELINES, ...PLANNING];
