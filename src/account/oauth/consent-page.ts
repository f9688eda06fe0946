import type { Access } from '../../common/principal.ts';
import { html, type Html } from '../../web/html.ts';
import { ACCESS_WORDS, lonePage, messagePage } from '../layout.ts';
import { destinationOf } from './redirects.ts';
import type { AuthorizationRequest } from './request.ts';

export interface Consent {
  request: AuthorizationRequest;
  gitlabHost: string;
  choices: readonly Access[];
  preselected: Access;
  /** The strongest class that the client asked for. */
  asked?: Access;
  csrf: string;
}

/** The form has no action, so it is posted to the request's own URL, which is then checked again. */
export function consentPage({ request, gitlabHost, choices, preselected, asked, csrf }: Consent): Html {
  const { name, publisher } = request.client;
  const options = choices.map(
    (access) =>
      html`<label class="choice">
        <input type="radio" name="access" value="${access}" ${access === preselected && 'checked'} />
        <span>
          <b>${ACCESS_WORDS[access].title}</b>
          ${access === asked && html`<span class="badge">asked for</span>`}
          <small>${ACCESS_WORDS[access].about}</small>
        </span>
      </label>`,
  );
  const scopeNote =
    choices.length > 1
      ? 'GitLab is asked for the scope read_api if you choose Read, and otherwise for api.'
      : 'This server only allows reading, so GitLab is asked for the scope read_api.';
  return lonePage(
    'Allow a client',
    html`<h1>Let <bdi>${name}</bdi> work in GitLab as you?</h1>
      <p>
        Your access to ${gitlabHost} goes to
        <b>${destinationOf(request.redirectUri)}</b>.
        ${publisher ? html`The client's name comes from <b>${publisher}</b>.` : 'The client chose its own name, and nobody has checked it.'}
        Go on only if you have just started this login yourself.
      </p>
      <form method="post" class="stack">
        <input type="hidden" name="csrf" value="${csrf}" />
        <fieldset>
          <legend>What it may do, within your own rights</legend>
          ${options}
        </fieldset>
        <div class="buttons">
          <button class="primary" name="decision" value="allow">Allow and continue</button>
          <button name="decision" value="deny">Cancel</button>
        </div>
      </form>
      <small>
        ${scopeNote} Its token stays on this server. You are then sent to ${request.redirectUri}
      </small>`,
  );
}

/** Anyone can register an address, so a person who has not logged in is never forwarded to one (RFC 9700, 4.11.2). */
export function declinedPage(answerUrl: string): Html {
  const link = { url: answerUrl, label: `Go on to ${destinationOf(answerUrl)}` };
  return messagePage('Nothing was granted', 'You can close this page.', link);
}
