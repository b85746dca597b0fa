import { crc32 } from 'node:zlib';
import { UserError } from '../../common/errors.js';

// The ledger's file. Each line is a checksum and a JSON object. The first holds every entry, and each later one
// holds the entries that changed (null for a deleted one), so any run of whole lines from the top is a true past state.

const VERSION = 1;
const CHECKSUM_LENGTH = 8;

export type Entries = Map<string, unknown>;

export interface Journal {
  /** Absent when even the first line is unreadable. */
  entries?: Entries;
  intact: boolean;
}

export function encodeLine(entries: Entries): Buffer {
  const json = JSON.stringify({ version: VERSION, entries: [...entries] });
  return Buffer.from(`${checksum(json)} ${json}\n`);
}

export function decodeJournal(text: string, file: string): Journal {
  let entries: Entries | undefined;
  for (const line of text.trimEnd().split('\n')) {
    const json = line.slice(CHECKSUM_LENGTH + 1);
    if (!json || line.slice(0, CHECKSUM_LENGTH) !== checksum(json)) return { entries, intact: false };
    const changes = JSON.parse(json) as { version: number; entries: [string, unknown][] };
    if (changes.version !== VERSION) {
      throw new UserError(`${file} was written by another version. Run that version, or choose a new stateDir.`);
    }
    entries ??= new Map();
    for (const [key, value] of changes.entries) {
      if (value === null) entries.delete(key);
      else entries.set(key, value);
    }
  }
  return { entries, intact: true };
}

function checksum(json: string): string {
  return crc32(json).toString(16).padStart(CHECKSUM_LENGTH, '0');
}
