import { setImmediate } from 'node:timers/promises';
import type { MemoryReservation } from '../common/memory.ts';
import { Semaphore } from '../common/semaphore.ts';
import { cancelled, sharedController, sleep } from '../common/waiting.ts';
import { hasCode } from '../errors/errors.ts';
import type { GitLabIdentity } from '../gitlab/identity.ts';
import type { GitLabRequest, Send } from '../gitlab/request.ts';
import type { RequestOptions, Transport } from '../gitlab/transport.ts';
import type { NetResponse } from '../net/net.ts';
import type { Origin } from './origin.ts';

/** Above a default page of 20. */
export const MAX_REQUESTS_AT_ONCE = 25;
/** With more requests than this, a call is a large one, which small ones may pass. */
const MAX_SMALL_CALL_REQUESTS = 8;
/** Up to this many fit in any window of a rate limit, so the call can be sent again instead of waiting long. */
const MAX_IMPATIENT_REQUESTS = 25;
/** After one request has timed out, what is left for finding out what happened. */
const GRACE_MS = 8000;
const PROGRESS_MS = 5000;

/** Those that a call has left unused. Making one costs a few percent of a small call. */
const spareControllers: AbortController[] = [];

export interface ConnectionOptions {
  identity: GitLabIdentity;
  person: string;
  memory: MemoryReservation;
  /** Throws if the call may not wait. */
  onWait(): void;
  progress(message: string): void;
}

/** One call's requests to GitLab: as whom they go, how many at once, and until when. They end with the call. */
export class Connection {
  readonly identity: GitLabIdentity;
  readonly gitlabUrl: string;
  readonly #transport: Transport;
  readonly #call: ConnectionOptions;
  readonly #options: RequestOptions;
  readonly #client: AbortSignal;
  readonly #controller = spareControllers.pop() ?? sharedController();
  readonly #turns = new Semaphore(MAX_REQUESTS_AT_ONCE);
  readonly #writes: Promise<unknown>[] = [];
  #asked = 0;
  #underWay = 0;
  #isClosed = false;
  #isResumable = false;
  #nextProgressAt = 0;

  constructor(transport: Transport, { requestId, traceparent, signal }: Origin, call: ConnectionOptions) {
    this.identity = call.identity;
    this.gitlabUrl = transport.url;
    this.#transport = transport;
    this.#call = call;
    this.#client = signal;

    if (signal.aborted) this.#abort();
    signal.addEventListener('abort', this.#abort);
    this.#options = {
      identity: call.identity,
      person: call.person,
      memory: call.memory,
      headers: { 'x-request-id': requestId, ...(traceparent && { traceparent }) },
      signal: this.#controller.signal,
      startedAt: performance.now(),
      wait: (ms) => this.#waitForRateLimit(ms),
      isLarge: false,
      isPatient: false,
      isWriting: false,
    };
  }

  readonly send: Send = (request) => {
    if (this.#isClosed) return Promise.reject(cancelled());
    this.#options.isLarge = ++this.#asked > MAX_SMALL_CALL_REQUESTS;
    this.#options.isPatient = this.#asked > MAX_IMPATIENT_REQUESTS && !this.#isResumable;
    this.#underWay++;
    const response = this.#sendInTurn(request);
    if (request.isWrite) this.#writes.push(response.catch(() => {}));
    return response;
  };

  /** Ends early, with `cancelled`, as a request would. */
  readonly sleep = async (ms: number): Promise<void> => {
    if (this.#isClosed) throw cancelled();
    this.#call.onWait();
    this.#underWay++;
    await sleep(ms, this.#controller.signal).finally(() => this.#underWay--);
  };

  readonly resumable = (): void => {
    this.#isResumable = true;
  };

  /** Before the first write. From here the call is finished, even if the client leaves or memory runs short. */
  commit(): void {
    if (this.#isClosed || this.#client.aborted) throw cancelled();
    this.#client.removeEventListener('abort', this.#abort);
    this.#call.memory.commit();
    this.#options.isWriting = true;
  }

  get isWriting(): boolean {
    return this.#options.isWriting === true;
  }

  /** Ends what the tool has left behind. Writes that were sent are waited for, so that the reply can count them. */
  async close(): Promise<void> {
    this.#isClosed = true;
    this.#client.removeEventListener('abort', this.#abort);
    if (this.#underWay === 0 && !this.#controller.signal.aborted)
      return void spareControllers.push(this.#controller);
    this.#abort();
    if (this.#writes.length > 0) await Promise.all(this.#writes).then(() => setImmediate());
  }

  readonly #abort = (): void => this.#controller.abort();

  async #sendInTurn(request: GitLabRequest): Promise<NetResponse> {
    const turn = this.#turns.acquire();
    if (turn) await turn;
    try {
      return await this.#transport.send(request, this.#options);
    } catch (error) {
      if (hasCode(hasCode(error, 'outcome_unknown') ? error.cause : error, 'timeout'))
        this.#options.deadline ??= performance.now() + GRACE_MS;
      throw error;
    } finally {
      this.#underWay--;
      this.#turns.release();
    }
  }

  async #waitForRateLimit(ms: number): Promise<void> {
    this.#call.onWait();
    const end = performance.now() + ms;
    for (let now = performance.now(); now < end; now = performance.now()) {
      // Many of a call's requests may wait together.
      if (now >= this.#nextProgressAt) {
        this.#nextProgressAt = now + PROGRESS_MS;
        this.#call.progress(`Waiting ${Math.round((end - now) / 1000)} s for GitLab's rate limit.`);
      }
      await this.sleep(Math.min(end, this.#nextProgressAt) - now);
    }
  }
}
