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
  readonly #waiting = new Map<RequestId, Waiting>();
  readonly #classification: MessageClassification;
  readonly #connected: Promise<void>;
  #lastId = 0;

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
      const id = ++this.#lastId;
      this.#waiting.set(id, { id: request.id, respond, notify });
      this.onmessage?.({ ...request, id }, { authInfo, classification: this.#classification });
    });
  }

  override async send(message: JSONRPCMessage, options?: { relatedRequestId?: RequestId }): Promise<void> {
    if ('method' in message) return this.#waiting.get(options?.relatedRequestId ?? 0)?.notify(message);
    const waiting = this.#waiting.get(message.id ?? 0);
    this.#waiting.delete(message.id ?? 0);
    waiting?.respond({ ...message, id: waiting.id });
  }
}
