import type { Dispatcher } from 'undici';
import { ByteCollector } from '../common/bytes.ts';
import { takeTurn } from '../common/turns.ts';
import { CodedError } from '../errors/errors.ts';
import { networkFailure } from './failures.ts';
import { proxyRefusal } from './proxy.ts';
import type { Route } from './routes.ts';
import type { NetHeaders, NetRequest, NetResponse } from './types.ts';

/** A small `maxBytes` is meant for the content: it must not hide an error page or a redirect. */
const ERROR_PAGE_BYTES = 64 * 1024;
const BYTES_PER_TURN = 256 * 1024;

/**
 * One request and its reply. It is undici's low-level handler, because only that knows for certain whether any
 * byte was sent, which decides whether a failed write has an unknown outcome.
 */
export function exchange(route: Route, request: NetRequest): Promise<NetResponse> {
  return new Promise((resolve, reject) => new Exchange(route, request, resolve, reject).start());
}

class Exchange implements Dispatcher.DispatchHandler {
  readonly #route: Route;
  readonly #request: NetRequest;
  readonly #resolve: (response: NetResponse) => void;
  readonly #reject: (error: unknown) => void;
  readonly #body = new ByteCollector();
  /** Set just before the first byte is written. */
  #controller?: Dispatcher.DispatchController;
  #timer?: NodeJS.Timeout;
  #settled = false;
  #status = 0;
  #headers: NetHeaders = {};
  #received = 0;
  #receivedAtPause = 0;
  #counted = 0;

  constructor(
    route: Route,
    request: NetRequest,
    resolve: (response: NetResponse) => void,
    reject: (error: unknown) => void,
  ) {
    this.#route = route;
    this.#request = request;
    this.#resolve = resolve;
    this.#reject = reject;
  }

  start(): void {
    const { path, method, headers, body, signal, timeoutMs } = this.#request;
    const { pool, url, forwardedBy } = this.#route;
    if (signal?.aborted) return this.#onAbort();
    signal?.addEventListener('abort', this.#onAbort);
    this.#timer = setTimeout(() => this.#timeOut(), timeoutMs);
    pool.dispatch(
      forwardedBy
        ? { path: url.origin + path, method, headers: { ...headers, ...forwardedBy.headers }, body }
        : { path, method, headers, body },
      this,
    );
  }

  readonly #onAbort = (): void => {
    const reason: unknown = this.#request.signal?.reason;
    if (reason instanceof DOMException && reason.name === 'TimeoutError') return this.#timeOut();
    this.#fail(
      new CodedError('cancelled', `The request to ${this.#route.url.host} was cancelled.`, {
        sent: this.#sent,
      }),
    );
  };

  onRequestStart(controller: Dispatcher.DispatchController): void {
    this.#controller = controller;
    // The caller has been told that nothing was sent, so a connection that comes late must stay unused.
    if (this.#settled) this.#hangUp();
  }

  onResponseStart(
    _controller: unknown,
    status: number,
    headers: Record<string, string | string[] | undefined>,
  ): void {
    if (status < 200) return;
    const { forwardedBy, url } = this.#route;
    if (status === 407 && forwardedBy) return this.#fail(proxyRefusal(forwardedBy, url, status));
    for (const name in headers) {
      const value = headers[name];
      if (Array.isArray(value)) headers[name] = value.join(', ');
    }
    this.#status = status;
    this.#headers = headers as NetHeaders;
    if (this.#request.method === 'HEAD' || status === 304) return;
    const declared = Number(headers['content-length']);
    this.#limit(declared);
    if (declared > BYTES_PER_TURN && !this.#settled && !this.#request.onChunk) this.#body.expect(declared);
  }

  onResponseData(controller: Dispatcher.DispatchController, chunk: Buffer): void {
    this.#received += chunk.length;
    this.#limit(this.#received);
    if (this.#settled) return;
    const { onChunk } = this.#request;
    if (!onChunk || this.#status >= 300) return this.#body.push(chunk);
    try {
      if (onChunk(chunk, this.#headers)) return this.#takeTurns(controller);
      this.onResponseEnd();
      this.#hangUp();
    } catch (error) {
      this.#fail(error);
    }
  }

  onResponseEnd(): void {
    this.#settle();
    if (this.#received < BYTES_PER_TURN) this.#handOver();
    else void takeTurn().then(() => this.#handOver());
  }

  onResponseError(_controller: unknown, error: Error): void {
    if (this.#settled) return;
    this.#settle();
    this.#reject(networkFailure(error, this.#route.url.host, this.#sent));
  }

  #handOver(): void {
    this.#resolve({ status: this.#status, headers: this.#headers, body: this.#body.take() });
  }

  get #sent(): boolean {
    return this.#controller !== undefined;
  }

  /** A fast stream would otherwise keep the event loop to itself for as long as its socket has data. */
  #takeTurns(controller: Dispatcher.DispatchController): void {
    if (this.#received - this.#receivedAtPause < BYTES_PER_TURN) return;
    this.#receivedAtPause = this.#received;
    controller.pause();
    void takeTurn().then(() => controller.resume());
  }

  #limit(bytes: number): void {
    const { maxBytes, memory, onChunk } = this.#request;
    if (bytes > maxBytes && (this.#status < 300 || bytes > ERROR_PAGE_BYTES)) {
      const message = `The reply from ${this.#route.url.host} is larger than the limit of ${maxBytes} bytes. Ask for less.`;
      this.#fail(new CodedError('too_large', message, { sent: true, status: this.#status }));
    } else if (memory && !onChunk && bytes > this.#counted) {
      try {
        memory.add(bytes - this.#counted);
        this.#counted = bytes;
      } catch (error) {
        this.#fail(error);
      }
    }
  }

  #timeOut(): void {
    const what = this.#sent ? 'did not finish its reply' : 'could not be reached';
    this.#fail(
      new CodedError('timeout', `${this.#route.url.host} ${what} in time. Check that it is up.`, {
        sent: this.#sent,
      }),
    );
  }

  #fail(error: unknown): void {
    this.#settle();
    this.#reject(error);
    this.#hangUp();
  }

  #hangUp(): void {
    this.#controller?.abort(new Error('The reply is no longer wanted.'));
  }

  #settle(): void {
    this.#settled = true;
    clearTimeout(this.#timer);
    this.#request.signal?.removeEventListener('abort', this.#onAbort);
  }
}
