export interface Person {
  sub: string;
  name: string;
  preferred_username: string;
  email: string;
  email_verified: boolean;
  groups: string[];
}

function person(username: string, name: string, groups: string[]): Person {
  return {
    sub: username,
    name,
    preferred_username: username,
    email: `${username}@acme.example`,
    email_verified: true,
    groups,
  };
}

/** Everyone who can log in, as the claims that their tokens carry. */
export const PEOPLE: readonly Person[] = [
  person('alice', 'Alice Andersen', ['shop-team', 'mcp-admins']),
  person('bob', 'Bob Baptiste', ['shop-team']),
  person('carol', 'Carol Chen', ['support']),
];

export function findPerson(username: string | null | undefined): Person | undefined {
  return PEOPLE.find(({ sub }) => sub === username?.trim().toLowerCase());
}
