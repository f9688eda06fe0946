export const README = `# Acme shop

The storefront's catalogue, cart and checkout. All amounts are whole cents.

## Develop

    npm install
    npm test

## Layout

| Path | Holds |
|---|---|
| src/catalog.ts | Products and prices |
| src/cart.ts | The cart and its subtotal |
| src/checkout.ts | Tax, shipping and the order total |

Open a merge request against main. Alice reviews changes to checkout.
`;

export const PACKAGE = `{
  "name": "@acme/shop",
  "version": "1.0.0",
  "private": true,
  "type": "module",
  "scripts": { "build": "tsc", "lint": "eslint src", "test": "vitest run" },
  "devDependencies": { "eslint": "^9.0.0", "typescript": "^5.6.0", "vitest": "^3.0.0" }
}
`;

export const CI = `image: node:22

stages: [build, test]

default:
  before_script: [npm install]

build:
  stage: build
  script: [npm run build]

lint:
  stage: test
  script: [npm run lint]

test:
  stage: test
  script: [npm test -- --reporter=junit --outputFile=junit.xml]
  artifacts:
    when: always
    reports:
      junit: junit.xml
`;

export const CATALOG = `export interface Product {
  sku: string;
  name: string;
  price: number;
}

const products: Product[] = [
  { sku: 'MUG-01', name: 'Stoneware mug', price: 1200 },
  { sku: 'KET-02', name: 'Gooseneck kettle', price: 4900 },
  { sku: 'GRD-03', name: 'Hand grinder', price: 6500 },
];

export function findProduct(sku: string): Product {
  const product = products.find((candidate) => candidate.sku === sku);
  if (!product) throw new Error('Unknown product: ' + sku);
  return product;
}
`;

export const CART = `import { findProduct } from './catalog.js';

export class Cart {
  private readonly quantities = new Map<string, number>();

  add(sku: string, quantity = 1): void {
    findProduct(sku);
    this.quantities.set(sku, (this.quantities.get(sku) ?? 0) + quantity);
  }

  remove(sku: string): void {
    this.quantities.delete(sku);
  }

  subtotal(): number {
    let sum = 0;
    for (const [sku, quantity] of this.quantities) sum += findProduct(sku).price * quantity;
    return sum;
  }
}
`;

export const CART_TEST = `import { expect, test } from 'vitest';
import { Cart } from '../src/cart.js';

test('adds up quantities', () => {
  const cart = new Cart();
  cart.add('MUG-01', 2);
  cart.add('KET-02');
  expect(cart.subtotal()).toBe(7300);
});
`;

export const CHECKOUT = `import type { Cart } from './cart.js';

const TAX_RATE = 0.2;
const SHIPPING = 495;
const FREE_SHIPPING_FROM = 5000;

export function orderTotal(cart: Cart): number {
  const subtotal = cart.subtotal();
  const tax = subtotal * TAX_RATE;
  const shipping = subtotal >= FREE_SHIPPING_FROM ? 0 : SHIPPING;
  return subtotal + tax + shipping;
}
`;

export const CHECKOUT_TEST = `import { expect, test } from 'vitest';
import { Cart } from '../src/cart.js';
import { orderTotal } from '../src/checkout.js';

test('charges shipping on a small order', () => {
  const cart = new Cart();
  cart.add('MUG-01');
  expect(orderTotal(cart)).toBe(1935);
});
`;

export const DISCOUNTS = `const percentOff: Record<string, number> = { WELCOME10: 10, BARISTA25: 25 };

export function applyDiscount(subtotal: number, code: string): number {
  // TODO: refuse expired codes
  return subtotal - (subtotal * percentOff[code]) / 100;
}
`;

export const DISCOUNTS_TEST = `import { expect, test } from 'vitest';
import { applyDiscount } from '../src/discounts.js';

test('ignores an unknown code', () => {
  expect(applyDiscount(1200, 'NOPE')).toBe(1200);
});
`;
