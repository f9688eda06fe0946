import { addVulnerability, type VulnerabilitySpec } from '../gitlab/delivery/vulnerabilities.ts';
import type { StandInGitLab } from '../gitlab/server.ts';
import { seedPipelines } from './delivery-pipelines.ts';

/** What Alice posts to the shop, by route. */
const RECORDS: Record<string, object[]> = {
  environments: [
    { name: 'staging', external_url: 'https://staging.shop.acme.example' },
    { name: 'production', external_url: 'https://shop.acme.example' },
  ],
  variables: [
    {
      key: 'DEPLOY_TOKEN',
      value: 'made-up-deploy-value',
      masked: true,
      protected: true,
      environment_scope: 'production',
    },
    { key: 'NODE_OPTIONS', value: '--max-old-space-size=2048', description: 'Memory for the build' },
  ],
  releases: [
    {
      tag_name: 'v1.0.0',
      name: 'Shop 1.0',
      description: '- Catalogue\n- Cart\n- Checkout with tax and shipping',
    },
  ],
  wikis: [
    {
      title: 'home',
      content:
        '# Acme shop\n\nStart with [deploying](runbooks/Deploying) and [pricing rules](Pricing-rules).\n',
    },
    {
      title: 'Pricing rules',
      content: 'All amounts are whole cents.\n\nTax is 20%. Shipping is free from 50.00.\n',
    },
    {
      title: 'runbooks/Deploying',
      content:
        '1. Merge to main, which deploys to staging.\n2. Check a test order.\n3. Play `deploy-production`.\n',
    },
  ],
};

const VULNERABILITIES: VulnerabilitySpec[] = [
  {
    title: 'Prototype pollution in acme-merge',
    severity: 'high',
    report_type: 'dependency_scanning',
    solution: 'Upgrade to 2.4.1 or later.',
    location: { file: 'package.json', dependency: { package: { name: 'acme-merge' }, version: '2.3.0' } },
    identifiers: ['CWE-1321'],
  },
  {
    title: 'Quantity is not validated',
    state: 'confirmed',
    description: 'A negative quantity lowers the total.',
    location: { file: 'src/cart.ts', start_line: 8 },
    identifiers: ['CWE-1284'],
  },
  {
    title: 'Error message repeats its input',
    severity: 'low',
    state: 'dismissed',
    location: { file: 'src/catalog.ts', start_line: 15 },
    identifiers: ['CWE-209'],
  },
];

export async function seedDelivery(gitlab: StandInGitLab): Promise<void> {
  for (const [route, bodies] of Object.entries(RECORDS)) {
    for (const body of bodies)
      await gitlab.api('POST', `/projects/acme%2Fshop/${route}`, body, { sudo: 'alice' });
  }
  await gitlab.api('POST', '/groups/acme/variables', {
    key: 'REGISTRY_PASSWORD',
    value: 'made-up-registry-value',
    masked: true,
  });
  for (const vulnerability of VULNERABILITIES) addVulnerability(gitlab, 'acme/shop', vulnerability);
  await seedPipelines(gitlab);
}
