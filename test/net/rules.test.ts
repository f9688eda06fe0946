import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { createAddressRules } from '../../src/net/addresses.ts';
import { isCidr } from '../../src/net/net.ts';
import { createProxyChooser } from '../../src/net/proxy.ts';

// Pure functions only: nothing in this file can open a connection.
const rules = (...allowedCidrs: string[]) => createAddressRules({ allowPrivateIps: false, allowedCidrs });
const words = (text: string) => text.trim().split(/\s+/);

function formsOf(ipv4: string) {
  const hex = Buffer.from(ipv4.split('.').map(Number)).toString('hex');
  const groups = `${hex.slice(0, 4)}:${hex.slice(4)}`;
  return [ipv4, `::ffff:${ipv4}`, `::FFFF:${groups}`, `64:ff9b::${groups}`, `2002:${groups}::1`];
}

describe('addresses', () => {
  test.each(
    words(`0.0.0.0 0.1.2.3 10.0.0.1 100.64.0.1 100.127.255.255 127.0.0.1 127.255.0.1 168.63.129.16 169.254.169.254
      172.16.0.1 172.31.255.255 192.0.0.192 192.0.2.1 192.88.99.1 192.168.1.1 198.18.0.1 198.19.255.255 198.51.100.1
      203.0.113.1 224.0.0.1 240.0.0.1 255.255.255.255`),
  )('%s is refused in every form', (address) => {
    expect(formsOf(address).filter((form) => rules().allows(form))).toEqual([]);
  });

  test.each(
    words(`:: ::1 ::7f00:1 ::127.0.0.1 ::ffff:0:a00:1 64:ff9b:1::808:808 100::1 2001::1 2001:2::1 2001:db8::1 3fff::1
      5f00::1 fc00::1 fd00:ec2::254 fe80::1 fe80::1%eth0 fec0::1 ff02::1 0177.0.0.1 134744072 gitlab.test`),
  )('%s is refused', (address) => expect(rules().allows(address)).toBe(false));

  test.each([...words('172.15.255.255 172.32.0.0 100.128.0.0 11.0.0.0').flatMap(formsOf), '2606:4700::1111'])(
    '%s is public',
    (address) => expect(rules().allows(address)).toBe(true),
  );

  test('a CIDR opens its own range and nothing else', () => {
    const { allows } = rules('10.1.0.0/16', 'fd00::/64', '192.168.0.7');
    const inside = words('10.1.255.1 ::ffff:10.1.0.1 fd00::9 192.168.0.7');
    expect([...inside, ...words('10.2.0.1 fd00:0:0:1::9 192.168.0.8 127.0.0.1')].filter(allows)).toEqual(
      inside,
    );
  });

  test('every form of an address gets the same answer, and the suggested line lets it through', () => {
    fc.assert(
      fc.property(
        fc.oneof(
          fc.ipV4().chain((ip) => fc.constantFrom(...formsOf(ip)).map((form) => [ip, form])),
          fc.ipV6().map((ip) => [ip, ip]),
        ),
        ([plain, form]) => {
          expect(rules().allows(form)).toBe(rules().allows(plain));
          const cidrs = /EGRESS_ALLOWED_CIDRS=(\S+)/
            .exec(rules('10.9.0.0/16').refusal('gitlab.test', [form]).message)[1]
            .split(',');
          expect(cidrs[0]).toBe('10.9.0.0/16');
          expect(cidrs.every(isCidr) && rules(...cidrs).allows(form)).toBe(true);
        },
      ),
      { seed: 1, numRuns: 1000 },
    );
  });

  test('only unambiguous CIDRs are valid', () => {
    const valid = words('10.0.0.0/8 0.0.0.0/0 10.1.2.3 fd00::/8 ::1');
    const invalid = [
      '',
      ...words('10/8 010.0.0.0/8 10.0.0.0/33 10.0.0.0/ 10.0.0.0/8/8 10.0.0.0/-1 ::/129 gitlab.test/8'),
    ];
    expect([...valid, ...invalid].filter(isCidr)).toEqual(valid);
  });
});

describe('the choice of a proxy', () => {
  test.each([
    ['*', 'https://a.test', true],
    ['other.test, Corp.TEST', 'https://login.corp.test', true],
    ['.corp.test', 'https://corp.test', true],
    ['a.test *.corp.test', 'https://login.corp.test.', true],
    ['corp.test', 'https://notcorp.test', false],
    ['corp.test:443', 'https://corp.test', true],
    ['corp.test:8443', 'https://corp.test', false],
    ['https://corp.test/', 'https://corp.test', true],
    ['10.0.0.0/8', 'https://10.2.3.4', true],
    ['10.0.0.0/8', 'https://corp.test', false],
    ['3.4', 'https://10.2.3.4', false],
    ['::1', 'https://[::1]:8443', true],
    ['[::1]:8443', 'https://[::1]:8443', true],
    [' , .', 'https://corp.test', false],
  ])('NO_PROXY=%s for %s: direct is %s', (noProxy, url, direct) => {
    expect(createProxyChooser({ httpsProxy: 'proxy.test:3128', noProxy })(new URL(url))?.url.origin).toBe(
      direct ? undefined : 'http://proxy.test:3128',
    );
  });

  test.each([
    'socks5://me:hunter2@proxy.test',
    'http://me:hunter2/x@proxy.test',
    'http://me:12#hunter2@proxy.test',
  ])('%s is refused without being repeated', (httpsProxy) => {
    expect(() => createProxyChooser({ httpsProxy })).toThrow(/^HTTPS_PROXY(?!.*hunter2)/);
  });
});
