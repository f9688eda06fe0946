import type { Tool } from '../../gate/tool.ts';

export const pipelines: Tool[] = [];
