import { findMe, isMe, type Person, sharesToken, tokenUser, userNamed } from '../../domain/people/me.ts';
import { CodedError, notFound, quoted } from '../../errors/errors.ts';
import type { Context } from '../../gate/tool.ts';

export interface Whose {
  person: Person;
  token: Person;
  /** Says in the reply who `person` is. */
  is: string;
  /** Set on a shared token, when the caller asks for their own work. `id` is their own GitLab user's, if known. */
  signer?: { id?: number };
}

export async function whose(context: Context, typed?: string): Promise<Whose> {
  const named = isMe(typed) ? undefined : typed;
  const shared = sharesToken(context);
  const [token, found] = await Promise.all([
    tokenUser(context),
    named ? userNamed(context, named) : shared ? findMe(context) : undefined,
  ]);
  if (!token) throw new CodedError('gitlab_reply', 'GitLab did not say who its user is. Try again.');
  if (named && !found)
    throw notFound(`GitLab has no user ${quoted(named)}. lookup lists a project's members.`);
  const signer = shared && !named ? { id: found?.id } : undefined;
  if (found)
    return { person: found, token, signer, is: named ? 'as you asked' : 'you, by your verified email' };
  if (context.caller.actsAsPerson) return { person: token, token, is: 'you' };
  const notYou = ', not you; only own_merge_requests are yours. For the rest, give your username as user';
  return {
    person: token,
    token,
    signer,
    is: shared ? `the user of this server's shared token${notYou}` : "the token's user",
  };
}
