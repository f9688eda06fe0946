import { ROLE } from '../gitlab/model/permissions.ts';
import type { StandInGitLab } from '../gitlab/server.ts';

const PEOPLE = [
  { username: 'alice', name: 'Alice Andersen', role: ROLE.maintainer },
  { username: 'bob', name: 'Bob Baptiste', role: ROLE.developer },
  { username: 'carol', name: 'Carol Chen', role: ROLE.reporter },
];

export async function seedPeople({ api }: StandInGitLab): Promise<void> {
  const acme = await api('POST', '/groups', {
    name: 'Acme',
    path: 'acme',
    description: 'Coffee gear, sold online',
  });
  await api('POST', '/groups', {
    name: 'Platform',
    path: 'platform',
    parent_id: acme.id,
    description: 'What the shop runs on',
  });
  for (const { username, name, role } of PEOPLE) {
    const user = await api('POST', '/users', {
      username,
      name,
      email: `${username}@acme.example`,
      provider: 'openid_connect',
      extern_uid: username,
      force_random_password: true,
      skip_confirmation: true,
    });
    await api('POST', '/groups/acme/members', { user_id: user.id, access_level: role });
  }
}
