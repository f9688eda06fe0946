import { LRUCache } from 'lru-cache';
import type { GitLabTokens, GitLabUser } from '../auth/gitlab-oauth.ts';
import { createSealer } from '../auth/sealing.ts';
import type { Access } from '../common/principal.ts';
import type { Collection, Store } from '../store/types.ts';

/** How long a replica goes by its copy, and so how long a login that was ended elsewhere can still be used. */
const CACHE_MS = 1000;
const CACHE_BYTES = 32 * 1024 * 1024;

export interface LoginRef {
  readonly subject: string;
  readonly id: string;
}

/** What a client was granted, in `gitlab` mode. */
export interface ClientGrant {
  /** Of the client's id, which can be long. */
  readonly digest: string;
  /** What the audit log calls the client. */
  readonly label: string;
  readonly name: string;
  readonly access: Access;
  readonly redirectUri: string;
  readonly codeChallenge: string;
  /** The code and the refresh tokens are derived from it. */
  readonly secret: string;
  /** The number of the newest refresh token, or 0 while the code is unused. */
  readonly generation: number;
  /** The refresh token for which the newest was given, and when. */
  readonly previous?: { generation: number; usedAt: number };
}

/** One authorization at GitLab: a client's in `gitlab` mode, or a person's connected account in `oauth` mode. */
export interface Login extends LoginRef {
  readonly tokens: GitLabTokens;
  readonly user: GitLabUser;
  readonly createdAt: number;
  readonly expiresAt: number;
  /** When `user` was read from GitLab, and when to read it again. */
  readonly userReadAt: number;
  readonly userDueAt: number;
  readonly client?: ClientGrant;
}

/** The logins in the store, each sealed whole. One that no key opens counts as absent. */
export interface LoginRecords {
  /** This process's copy, if the store confirmed it within the last second. */
  cached(ref: LoginRef): Login | undefined;
  get(ref: LoginRef): Promise<Login | undefined>;
  list(subject: string): Promise<Login[]>;
  add(login: Login): Promise<void>;
  /** Applies `change` atomically, and so perhaps more than once. Undefined when the login is gone. */
  update(ref: LoginRef, change: (login: Login) => Partial<Login>): Promise<Login | undefined>;
  take(ref: LoginRef): Promise<Login | undefined>;
}

export function keyOf({ subject, id }: LoginRef): string {
  return `${id}:${subject}`;
}

export function createLoginRecords(store: Store, sealingKeys: readonly string[]): LoginRecords {
  const sealer = createSealer<Login>(sealingKeys, 'logins');
  const cache = new LRUCache<string, { sealed: string; login: Login; readAt: number }>({
    maxSize: CACHE_BYTES,
    sizeCalculation: ({ sealed }) => sealed.length * 3,
  });
  const recordsOf = (subject: string): Collection<string> => store.collection(`logins:${subject}`);
  const lifetimeOf = ({ expiresAt }: Login): { ttlMs: number } => ({ ttlMs: expiresAt - Date.now() });

  async function read(ref: LoginRef): Promise<{ sealed: string; login: Login } | undefined> {
    const [key, readAt] = [keyOf(ref), performance.now()];
    const sealed = (await recordsOf(ref.subject).get(ref.id)) ?? '';
    const known = cache.get(key);
    // The entry is kept, since a new one each second for each person is much work for the garbage collector.
    if (known?.sealed === sealed) return Object.assign(known, { readAt });
    const login = sealed && sealer.open(sealed, key);
    const entry = login ? { sealed, login, readAt } : undefined;
    cache.set(key, entry);
    return entry;
  }

  return {
    cached(ref) {
      const known = cache.get(keyOf(ref));
      return known && performance.now() - known.readAt < CACHE_MS ? known.login : undefined;
    },
    get: async (ref) => (await read(ref))?.login,
    list: async (subject) =>
      [...(await recordsOf(subject).list())].flatMap(
        ([id, sealed]) => sealer.open(sealed, keyOf({ subject, id })) ?? [],
      ),
    async add(login) {
      await recordsOf(login.subject).set(login.id, sealer.seal(login, keyOf(login)), lifetimeOf(login));
      cache.delete(keyOf(login));
    },
    async update(ref, change) {
      for (;;) {
        const old = await read(ref);
        if (!old) return undefined;
        const login = { ...old.login, ...change(old.login) };
        const sealed = sealer.seal(login, keyOf(ref));
        if (!(await recordsOf(ref.subject).swap(ref.id, old.sealed, sealed, lifetimeOf(login)))) continue;
        cache.delete(keyOf(ref));
        return login;
      }
    },
    async take(ref) {
      const sealed = await recordsOf(ref.subject).take(ref.id);
      cache.delete(keyOf(ref));
      return sealer.open(sealed ?? '', keyOf(ref));
    },
  };
}
