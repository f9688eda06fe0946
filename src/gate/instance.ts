import { Rest } from '../gitlab/rest.ts';
import { isRead } from '../gitlab/transport.ts';
import type { Call } from './call.ts';

const READS = /^(?:user|users(?:\/\d+)?|metadata|version)$/;

/** The routes outside any project that a tool may use. None of them shows a project's content. */
export function instanceRoutes(call: Call): Rest {
  return new Rest((request) => {
    const allowed = isRead(request)
      ? READS.test(request.path)
      : /^todos\/\d+\/mark_as_done$/.test(request.path) ||
        (request.path === 'suggestions/batch_apply' && call.refsAuthorized.size > 0);
    if (!allowed) throw new Error(`${call.tool.name} may not send ${request.method} ${request.path}.`);
    return call.send(request);
  });
}
