import { expect, test } from 'vitest';
import { isPublicAddress } from '../../../src/common/urls.js';

test("only a public address may serve a client's document", () => {
  const special = `0.0.0.0 0.1.2.3 10.1.2.3 100.64.0.1 127.0.0.1 127.9.9.9 169.254.1.1 172.31.0.1 192.0.0.8 192.168.1.1
    198.18.0.1 203.0.113.9 224.0.0.1 255.255.255.255 :: ::1 ::ffff:127.0.0.1 ::ffff:a00:1 ::127.0.0.1 64:ff9b::a00:1
    2001::1 2001:db8::1 2002:a00:1:: fc00::1 fd12::1 fe80::1 fec0::1 ff02::1 localhost`;
  expect(special.split(/\s+/).filter(isPublicAddress)).toEqual([]);
  const ordinary = ['11.0.0.1', '100.128.0.1', '172.32.0.1', '223.255.255.1', '2606:4700::1', '2001:4860::1'];
  expect(ordinary.filter(isPublicAddress)).toEqual(ordinary);
});
