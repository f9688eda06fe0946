import { editionOf } from '../delivery/edition.ts';
import type { Router } from '../http/router.ts';
import { signedIn } from '../model/permissions.ts';

export function metadataRoutes(api: Router): void {
  for (const path of ['/version', '/metadata']) {
    api.get(path, (call) => {
      signedIn(call);
      const kas = { enabled: false, externalUrl: null, externalK8sProxyUrl: null, version: null };
      const { version, tier } = editionOf(call.gitlab);
      const enterprise = tier !== 'community';
      return { version: enterprise ? `${version}-ee` : version, revision: 'stand-in', kas, enterprise };
    });
  }
}
