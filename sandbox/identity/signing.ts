import { randomUUID } from 'node:crypto';
import { exportJWK, generateKeyPair, SignJWT, type CryptoKey, type JWK } from 'jose';
import { TOKEN_SECONDS } from './provider.ts';

const ALGORITHM = 'RS256';

export interface SigningKey {
  privateKey: CryptoKey;
  jwk: JWK;
}

export interface MintOptions {
  /** Replaces fields of the JWT's header, such as `typ` or `kid`. */
  header?: Record<string, unknown>;
}

export async function createSigningKey(): Promise<SigningKey> {
  const { privateKey } = await generateKeyPair(ALGORITHM, { extractable: true });
  return {
    privateKey,
    jwk: { ...(await exportJWK(privateKey)), kid: randomUUID(), alg: ALGORITHM, use: 'sig' },
  };
}

/** A claim that is set to undefined is left out. */
export function sign(
  { privateKey, jwk }: SigningKey,
  claims: Record<string, unknown>,
  { header }: MintOptions = {},
): Promise<string> {
  const now = Math.floor(Date.now() / 1000);
  return new SignJWT({ sub: 'alice', iat: now, exp: now + TOKEN_SECONDS, ...claims })
    .setProtectedHeader({ alg: ALGORITHM, typ: 'JWT', kid: jwk.kid, ...header })
    .sign(privateKey);
}
