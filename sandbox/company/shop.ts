import type { StandInGitLab } from '../gitlab/server.ts';
import { addProject } from './project.ts';
import * as files from './shop-files.ts';

export async function seedShop(gitlab: StandInGitLab): Promise<void> {
  const { path, commit } = await addProject(gitlab, 'acme', {
    path: 'shop',
    description: 'The storefront: catalogue, cart and checkout',
    topics: ['typescript', 'storefront'],
  });
  await commit({
    by: 'alice',
    message: 'Start the shop with a catalogue',
    create: {
      'README.md': files.README,
      'package.json': files.PACKAGE,
      '.gitignore': 'node_modules\ndist\n',
      '.gitlab-ci.yml': files.CI,
      'src/catalog.ts': files.CATALOG,
    },
  });
  await commit({
    by: 'alice',
    message: 'Add the cart',
    create: { 'src/cart.ts': files.CART, 'test/cart.test.ts': files.CART_TEST },
  });
  await commit({
    by: 'alice',
    message: 'Add checkout with tax and shipping\n\nChangelog: added',
    create: { 'src/checkout.ts': files.CHECKOUT, 'test/checkout.test.ts': files.CHECKOUT_TEST },
  });
  await gitlab.api(
    'POST',
    `${path}/repository/tags`,
    { tag_name: 'v1.0.0', ref: 'main', message: 'First release' },
    { sudo: 'alice' },
  );
  await commit({
    by: 'alice',
    message: 'Round tax to whole cents\n\nChangelog: fixed',
    update: {
      'src/checkout.ts': files.CHECKOUT.replace('subtotal * TAX_RATE', 'Math.round(subtotal * TAX_RATE)'),
    },
  });
  await commit({
    by: 'bob',
    branch: 'discount-codes',
    from: 'main',
    message: 'Add discount codes',
    create: { 'src/discounts.ts': files.DISCOUNTS, 'test/discounts.test.ts': files.DISCOUNTS_TEST },
  });
}
