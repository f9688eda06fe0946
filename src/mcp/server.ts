import {
  type CallToolResult,
  ProtocolError,
  ProtocolErrorCode,
  Server,
  type ServerContext,
  SUPPORTED_PROTOCOL_VERSIONS,
  type Tool as ListedTool,
} from '@modelcontextprotocol/server';
import type { CallRequest } from '../gate/call.ts';
import type { Catalogue } from '../gate/catalogue.ts';
import type { Gate } from '../gate/gate.ts';
import type { Outcome } from '../gate/outcome.ts';
import type { Access } from '../principal.ts';
import { VERSION } from '../version.ts';
import { INSTRUCTIONS, promptsFor } from './guidance.ts';
import { toolList } from './tool-list.ts';

/** What a transport knows of the request that a call came in, and where it learns how each call ended. */
export interface Exchange extends Omit<CallRequest, 'tool' | 'args' | 'progress'> {
  outcomes: Outcome[];
}

export type ServerFactory = (exchangeOf: (context: ServerContext) => Exchange) => Server;

export const MODERN_REVISION = '2026-07-28';
const REVISIONS = [...SUPPORTED_PROTOCOL_VERSIONS, MODERN_REVISION];
const TRACEPARENT = /^[\da-f]{2}-[\da-f]{32}-[\da-f]{16}-[\da-f]{2}$/;

function resultOf({ text, image, structured, failed, challenge }: Outcome): CallToolResult {
  const result: CallToolResult = { content: [{ type: 'text', text }] };
  if (image) result.content.push({ type: 'image', data: image.base64, mimeType: image.mimeType });
  if (structured) result.structuredContent = structured;
  if (failed) result.isError = true;
  // This is what makes ChatGPT show its login.
  if (challenge) result._meta = { 'mcp/www_authenticate': [challenge] };
  return result;
}

function progressOf({ mcpReq }: ServerContext): CallRequest['progress'] {
  const progressToken = mcpReq._meta?.progressToken;
  if (progressToken === undefined) return undefined;
  let progress = 0;
  return (message) => {
    const params = { progressToken, progress: ++progress, message };
    // Progress is a courtesy: a client that has left must not fail the call.
    mcpReq.notify({ method: 'notifications/progress', params }).catch(() => {});
  };
}

/** The SDK's low-level server over the gate. All that is costly is built once, outside it. */
export function createServerFactory(
  gate: Gate,
  catalogue: Catalogue,
  scopes: Record<Access, string> | undefined,
): ServerFactory {
  let tools: ListedTool[] | undefined;
  const prompts = promptsFor(catalogue);
  return (exchangeOf) => {
    const server = new Server(
      { name: 'gitlab-mcp', title: 'GitLab', version: VERSION },
      {
        capabilities: { tools: {}, prompts: {} },
        instructions: INSTRUCTIONS,
        supportedProtocolVersions: REVISIONS,
      },
    );
    server.setRequestHandler('tools/list', () => ({ tools: (tools ??= toolList(catalogue, scopes)) }));
    server.setRequestHandler('prompts/list', () => ({ prompts: prompts.listed }));
    server.setRequestHandler('prompts/get', ({ params }) => prompts.get(params.name, params.arguments ?? {}));
    server.setRequestHandler('tools/call', async ({ params }, context) => {
      const {
        outcomes,
        authorization,
        requestId,
        address,
        signal,
        traceparent: inHeader,
      } = exchangeOf(context);
      const trace = params._meta?.traceparent ?? inHeader;
      const outcome = await gate.call({
        tool: params.name,
        args: params.arguments,
        authorization,
        requestId,
        address,
        signal,
        traceparent: typeof trace === 'string' && TRACEPARENT.test(trace) ? trace : undefined,
        progress: progressOf(context),
      });
      outcomes.push(outcome);
      if (outcome.unknownTool) throw new ProtocolError(ProtocolErrorCode.InvalidParams, outcome.text);
      return resultOf(outcome);
    });
    return server;
  };
}
