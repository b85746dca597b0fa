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

/** A name with no dot (a compose service), or one under a suffix that public DNS does not serve. */
const PRIVATE_NAME = /^[^.:]+$|\.(?:local|localdomain|internal|lan|home\.arpa|svc)\.?$/;

/** Takes `URL.hostname`. */
export function isLoopbackHost(hostname: string): boolean {
  return /(?:^|\.)localhost\.?$/.test(hostname) || isLoopbackAddress(hostname);
}

/** Whether a token sent to this URL would cross the internet unencrypted. */
export function isPublicPlainHttp({ protocol, hostname }: URL): boolean {
  return (
    protocol === 'http:' && !(isLoopbackHost(hostname) || isPrivateAddress(hostname) || PRIVATE_NAME.test(hostname))
  );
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
