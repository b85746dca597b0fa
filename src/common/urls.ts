import { BlockList, isIP } from 'node:net';

function inRanges(...ranges: string[]): (hostname: string) => boolean {
  const list = new BlockList();
  const familyOf = (address: string): 'ipv4' | 'ipv6' => (address.includes(':') ? 'ipv6' : 'ipv4');
  for (const range of ranges) {
    const [address = '', bits] = range.split('/');
    list.addSubnet(address, Number(bits), familyOf(address));
  }
  return (hostname) => {
    const address = hostname.replace(/^\[|\]$/g, '');
    return isIP(address) !== 0 && list.check(address, familyOf(address));
  };
}

const isLoopbackAddress = inRanges('127.0.0.0/8', '0.0.0.0/32', '::1/128');
const isPrivateAddress = inRanges(
  '10.0.0.0/8',
  '172.16.0.0/12',
  '192.168.0.0/16',
  '169.254.0.0/16',
  '100.64.0.0/10',
  'fc00::/7',
  'fe80::/10',
);

/** The rest of IANA's special-purpose IPv4 blocks, and those inside IPv6's global unicast range. */
const isReservedAddress = inRanges(
  '0.0.0.0/8',
  '192.0.0.0/24',
  '192.0.2.0/24',
  '192.88.99.0/24',
  '198.18.0.0/15',
  '198.51.100.0/24',
  '203.0.113.0/24',
  '224.0.0.0/3',
  '2001::/23',
  '2001:db8::/32',
  '2002::/16',
  '3fff::/20',
);
const isGlobalUnicastV6 = inRanges('2000::/3');

/** Takes an IP address. One that wraps an IPv4 address in IPv6 is not public, whatever it wraps. */
export function isPublicAddress(address: string): boolean {
  return (
    (isIP(address) === 4 || isGlobalUnicastV6(address)) &&
    ![isLoopbackAddress, isPrivateAddress, isReservedAddress].some((isSpecial) => isSpecial(address))
  );
}

/** A name with no dot (a compose service), or one under a suffix that public DNS does not serve. */
const PRIVATE_NAME = /^[^.:]+$|\.(?:local|localdomain|internal|lan|home\.arpa|svc)\.?$/;

/** Takes `URL.hostname`. */
export function isLoopbackHost(hostname: string): boolean {
  return /(?:^|\.)localhost\.?$/.test(hostname) || isLoopbackAddress(hostname);
}

/** Whether only this machine can reach a server that listens on `host`. To a listener, 0.0.0.0 means every interface. */
export function isLoopbackListener(host: string): boolean {
  return host !== '0.0.0.0' && isLoopbackHost(host);
}

/** Whether a token sent to this URL would cross the internet unencrypted. */
export function isPublicPlainHttp({ protocol, hostname }: URL): boolean {
  return (
    protocol === 'http:' && !(isLoopbackHost(hostname) || isPrivateAddress(hostname) || PRIVATE_NAME.test(hostname))
  );
}

/** Whether what is sent to this URL is encrypted, or stays on the machine. */
export function isSecureUrl({ protocol, hostname }: URL): boolean {
  return protocol === 'https:' || (protocol === 'http:' && isLoopbackHost(hostname));
}

export function parseHttpUrl(text: string): URL | undefined {
  const url = URL.parse(text);
  return url && /^https?:$/.test(url.protocol) ? url : undefined;
}

/** Without the credentials or query that it may carry. */
export function displayUrl(url: string | URL): string {
  const { protocol, host, pathname } = new URL(url);
  return `${protocol}//${host}${pathname}`;
}
