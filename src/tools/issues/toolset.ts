import type { Tool } from '../../gate/tool.ts';

export const issues: Tool[] = [];
