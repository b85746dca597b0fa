import { randomBytes } from 'node:crypto';

/** Events with about so many bytes of text, which compresses little and has nothing to mask. */
export function noise(bytes: number, label = 'noise') {
  const words = () => randomBytes(600).toString('base64url').replace(/.{8}/g, '$& ');
  return Array.from({ length: Math.ceil(bytes / 1000) }, () => ({ message: `${label} ${words()}` }));
}
