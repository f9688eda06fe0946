type Report = [author: string, title: string, description: string];

/** Issues that nobody has labelled or taken yet, oldest first. */
export const UNTRIAGED: Report[] = [
  ['carol', 'Cart accepts a negative quantity', 'Adding -2 mugs takes 24.00 off the subtotal.'],
  [
    'bob',
    'Unknown product gives a 500 page',
    'An old link to `FLT-09` throws in `findProduct`. It should be a 404.',
  ],
  [
    'carol',
    'Let customers change a quantity in the cart',
    'Today they must remove the product and add it again.',
  ],
  [
    'carol',
    'Cart is empty after signing in',
    'Three customers this week filled a cart, signed in and lost it.',
  ],
  ['alice', 'Document how tax is rounded', 'Finance asks whether we round each line or the whole order.'],
  ['carol', 'Shipping is charged on an empty cart', 'With nothing in the cart the total reads 4.95.'],
  ['bob', 'Upgrade to TypeScript 5.9', 'We are on 5.6. No breaking change seems to touch us.'],
  ['carol', 'Add gift cards', 'Often asked for before the holidays. Fixed amounts would do.'],
  ['carol', 'Typo on the order confirmation', 'It says "Thank you for you order".'],
  [
    'bob',
    'Catalogue lookup is slow with many products',
    '`subtotal` scans the catalogue for each line: 400 ms with the full import.',
  ],
  ['carol', 'Show prices in pounds for UK visitors', 'About a fifth of our visits come from the UK.'],
  [
    'carol',
    'Customer charged twice after a double click',
    'Order 10482 was paid twice within a second. Support refunded it.',
  ],
  ['alice', 'No test for the free shipping threshold', 'Cover subtotals of 4999, 5000 and 5001.'],
  [
    'carol',
    'Checkout button cannot be reached by keyboard',
    'Tab jumps from the cart straight to the footer.',
  ],
  [
    'bob',
    'README does not name the Node version',
    'CI uses 22. A new colleague tried 18 and the tests did not start.',
  ],
  [
    'carol',
    'Sold-out grinders can still be ordered',
    'We took six orders for `GRD-03` after the stock ran out.',
  ],
  ['carol', 'Basket loses its items at login', 'Add a kettle as a guest, then log in: the basket is empty.'],
  ['bob', 'Cache npm downloads in CI', 'Each job spends most of its time in `npm install`.'],
  [
    'carol',
    'Can we ship to Norway?',
    'A café in Bergen wants twelve kettles. What would customs need from us?',
  ],
  ['bob', 'Lower-case SKUs are not found', '`mug-01` from the newsletter link fails, while `MUG-01` works.'],
];

/** A bar chart of 24 by 12 pixels, as PNG. */
export const CHART = Buffer.from(
  'iVBORw0KGgoAAAANSUhEUgAAABgAAAAMCAAAAABdWyKpAAAAHElEQVR42mP4jwMwkCBhAwYUSUAEKJJAFaCBBACJPb7n9qNumQAAAABJRU5ErkJggg==',
  'base64',
);
