import {
  type AuthInfo,
  type JSONRPCMessage,
  type JSONRPCRequest,
  type MessageClassification,
  PerRequestHTTPServerTransport,
  type RequestId,
  type Server,
} from '@modelcontextprotocol/server';

interface Waiting {
  id: RequestId;
  respond: (response: JSONRPCMessage) => void;
  notify: (notification: JSONRPCMessage) => void;
}

/**
 * Hands tool calls to one long-lived SDK server, without a web Request, Response and Server for each,
 * which cost as much as all the rest of a call. The server keeps nothing between calls. It extends the SDK's
 * per-request transport because that is how a server learns which protocol revision it speaks.
 */
export class DirectTransport extends PerRequestHTTPServerTransport {
  /** By slot. A Map would keep finished calls alive in the tables that it has outgrown, until a full collection. */
  readonly #waiting: (Waiting | undefined)[] = [];
  readonly #freeSlots: number[] = [];
  readonly #classification: MessageClassification;
  readonly #connected: Promise<void>;

  constructor(server: Server, classification: MessageClassification) {
    super({ classification });
    this.#classification = classification;
    this.#connected = server.connect(this);
  }

  async call(
    request: JSONRPCRequest,
    authInfo: AuthInfo,
    notify: Waiting['notify'],
  ): Promise<JSONRPCMessage> {
    await this.#connected;
    return new Promise((respond) => {
      // Clients choose the same ids, so each call gets one of ours on the way in.
      const id = this.#freeSlots.pop() ?? this.#waiting.length;
      this.#waiting[id] = { id: request.id, respond, notify };
      this.onmessage?.({ ...request, id }, { authInfo, classification: this.#classification });
    });
  }

  override async send(message: JSONRPCMessage, options?: { relatedRequestId?: RequestId }): Promise<void> {
    if ('method' in message) return this.#waiting[Number(options?.relatedRequestId)]?.notify(message);
    const slot = Number(message.id);
    const waiting = this.#waiting[slot];
    if (!waiting) return;
    this.#waiting[slot] = undefined;
    this.#freeSlots.push(slot);
    waiting.respond({ ...message, id: waiting.id });
  }
}
