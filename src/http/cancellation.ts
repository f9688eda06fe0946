import type { ServerResponse } from 'node:http';

interface Message {
  id?: unknown;
  method?: unknown;
  params?: { requestId?: unknown } | null;
}

/**
 * Gives each POST a signal that aborts when its client hangs up, or cancels it in another POST to this replica.
 * With no sessions, a call is known by its credential and its id.
 */
export function createCancellation(): (
  body: unknown,
  authorization: string | undefined,
  response: ServerResponse,
) => AbortSignal {
  const underWay = new Map<AbortController, { id: unknown; authorization: string | undefined }>();

  return (body, authorization, response) => {
    const { id, method, params } = (body ?? {}) as Message;
    if (method === 'notifications/cancelled' && params?.requestId !== undefined) {
      const [match, ...others] = [...underWay].filter(
        ([, call]) => call.id === params.requestId && call.authorization === authorization,
      );
      // Two clients that share a bearer can use the same id.
      if (others.length === 0) match?.[0].abort();
    }
    const controller = new AbortController();
    underWay.set(controller, { id, authorization });
    const ended = (): void => {
      underWay.delete(controller);
      if (!response.writableFinished) controller.abort();
    };
    if (response.destroyed) ended();
    else response.on('close', ended);
    return controller.signal;
  };
}
