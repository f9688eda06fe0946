import type { TrialJob } from '../job.ts';
import { CODE } from './code.ts';
import { ISSUES } from './issues.ts';
import { PIPELINES } from './pipelines.ts';
import { REVIEWS } from './reviews.ts';

export const JOBS: TrialJob[] = [...REVIEWS, ...PIPELINES, ...ISSUES, ...CODE];
