import type { Router } from '../http/router.ts';
import { signedIn } from '../model/permissions.ts';

export function metadataRoutes(api: Router): void {
  for (const path of ['/version', '/metadata']) {
    api.get(path, (call) => {
      signedIn(call);
      const kas = { enabled: false, externalUrl: null, externalK8sProxyUrl: null, version: null };
      return { version: '18.5.0', revision: 'stand-in', kas, enterprise: false };
    });
  }
}
