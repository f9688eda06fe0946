type Claims = Readonly<Record<string, unknown>>;

/** A claim that providers send either as one string or as a list of them. */
export function stringsOf(value: unknown): string[] {
  return [value].flat().filter((item): item is string => typeof item === 'string' && item !== '');
}

function ownProperty(value: unknown, name: string): unknown {
  return typeof value === 'object' && value !== null && Object.hasOwn(value, name)
    ? (value as Claims)[name]
    : undefined;
}

/**
 * Reads a person's groups from an access token or an ID token. `groupsClaim` is a claim's whole name
 * (Auth0's are URLs) or a dotted path (`realm_access.roles`). Keycloak's `/parent/child` is `parent/child`.
 */
export function groupsOf(claims: Claims, groupsClaim: string): string[] {
  const value =
    ownProperty(claims, groupsClaim) ??
    groupsClaim.split('.').reduce<unknown>(ownProperty, claims) ??
    (groupsClaim === 'groups' ? claims['cognito:groups'] : undefined);
  return [...new Set(stringsOf(value).map((group) => (group.startsWith('/') ? group.slice(1) : group)))];
}
