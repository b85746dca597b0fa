import { closeSync, openSync, writeSync } from 'node:fs';
import { PAGE_BYTES } from '../../src/backend/store/sqlite.js';

/** Pages count from 1. */
export function zeroPages(file: string, pages: number[]) {
  const descriptor = openSync(file, 'r+');
  for (const page of pages) writeSync(descriptor, Buffer.alloc(PAGE_BYTES), 0, PAGE_BYTES, (page - 1) * PAGE_BYTES);
  closeSync(descriptor);
}
