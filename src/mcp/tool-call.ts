import {
  type CallToolRequestParams,
  type CallToolResult,
  type ProgressNotification,
  ProtocolError,
  ProtocolErrorCode,
} from '@modelcontextprotocol/server';
import type { CallRequest } from '../gate/call.ts';
import type { Gate } from '../gate/gate.ts';
import type { Outcome } from '../gate/outcome.ts';

/** What a transport knows of the request that a call came in, and where it learns how each call ended. */
export interface Exchange extends Omit<CallRequest, 'tool' | 'args' | 'progress'> {
  outcomes: Outcome[];
  /** Gets the notifications that come before the response, where the SDK's transport must not send them. */
  notify?: Notify;
}

type Notify = (notification: ProgressNotification) => void;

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

function progressOf({ _meta }: CallToolRequestParams, { notify }: Exchange): CallRequest['progress'] {
  const progressToken = _meta?.progressToken;
  if (progressToken === undefined || !notify) return undefined;
  let progress = 0;
  return (message) =>
    notify({ method: 'notifications/progress', params: { progressToken, progress: ++progress, message } });
}

/** Takes a `tools/call` through the gate. Only an unknown tool is a protocol error. */
export async function callTool(
  gate: Gate,
  params: CallToolRequestParams,
  exchange: Exchange,
): Promise<CallToolResult> {
  const trace = params._meta?.traceparent ?? exchange.traceparent;
  const outcome = await gate.call({
    tool: params.name,
    args: params.arguments,
    authorization: exchange.authorization,
    requestId: exchange.requestId,
    address: exchange.address,
    signal: exchange.signal,
    traceparent: typeof trace === 'string' && TRACEPARENT.test(trace) ? trace : undefined,
    progress: progressOf(params, exchange),
  });
  exchange.outcomes.push(outcome);
  if (outcome.unknownTool) throw new ProtocolError(ProtocolErrorCode.InvalidParams, outcome.text);
  return resultOf(outcome);
}
