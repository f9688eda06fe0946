import type { AdminUserSchema } from '@gitbeaker/core';
import type { Context } from '../../gate/tool.ts';
import type { Loose } from '../../gitlab/gitlab.ts';
import { incompleteReply } from '../reading.ts';

export interface Person {
  id: number;
  username: string;
}

export type User = Loose<Person & Pick<AdminUserSchema, 'name' | 'email' | 'confirmed_at' | 'public_email'>>;

export function personIn(user: User | undefined): Person | undefined {
  return user?.id && user.username ? { id: user.id, username: user.username } : undefined;
}

export function isMe(typed: string | undefined): boolean {
  return /^@?me$/i.test(typed ?? '');
}

/** Whether GitLab sees a token that many people share, rather than the caller. */
export function sharesToken({ caller }: Context): boolean {
  return !caller.actsAsPerson && caller.principal.kind === 'oauth';
}

export async function tokenUser({ instance }: Context): Promise<Person | undefined> {
  return personIn(await instance.get((api) => api.users.showCurrentUser()));
}

/** The caller's GitLab user. Behind a shared token only a verified email tells it: people choose their names. */
export async function findMe(context: Context): Promise<Person | undefined> {
  if (!sharesToken(context)) return tokenUser(context);
  const email = context.caller.principal.verifiedEmail?.toLowerCase();
  if (!email) return undefined;
  const { instance } = context;
  const items = await instance.first((api) => api.users.all({ search: email }) as Promise<User[]>);
  // Older releases show the public email only in a user's profile.
  const users = await Promise.all(
    items.map(async (user) =>
      user.public_email === undefined
        ? instance.get((api) => api.users.show(user.id ?? 0) as Promise<User>)
        : user,
    ),
  );
  const owners = users.filter((user) =>
    [user.public_email, user.confirmed_at && user.email].some((own) => own?.toLowerCase() === email),
  );
  return owners.length === 1 ? personIn(owners[0]) : undefined;
}

export async function userNamed({ instance }: Context, typed: string): Promise<Person | undefined> {
  const username = typed.replace(/^@/, '').toLowerCase();
  const items = await instance.first((api) => api.users.all({ username }), 1);
  return personIn(items.find((user) => user.username?.toLowerCase() === username));
}

/** The GitLab user under whose name this call writes. */
export async function posterId(context: Context): Promise<number> {
  if (context.gitlabUser) return context.gitlabUser;
  const user = await tokenUser(context);
  if (!user) throw incompleteReply("this server's user");
  return user.id;
}
