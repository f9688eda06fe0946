import { addVulnerability } from '../../sandbox/gitlab/delivery/vulnerabilities.ts';
import type { SampleCalls } from './sample.ts';

export const calls: SampleCalls = {
  list_vulnerabilities({ gitlab, project, canary }) {
    addVulnerability(gitlab, project, { title: canary });
    return { project };
  },
};
