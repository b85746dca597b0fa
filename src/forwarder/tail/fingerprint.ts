import { fstatSync, readSync } from 'node:fs';
import { crc32 } from 'node:zlib';

/** Longer than the banners that programs print at the top of each file. */
export const HEAD_BYTES = 4096;
export const TAIL_BYTES = 1024;

/** Recognises the first `length` bytes of a log under any name, by a hash of how they begin and of how they end. */
export interface Fingerprint {
  length: number;
  head: number;
  /** Absent for a gzip that was already history, which is not worth unpacking. */
  tail?: number;
}

/** The bytes of a log, plain or unpacked. */
export interface FileContent {
  /** Undefined when the content ends before `end`. */
  hash(start: number, end: number): number | undefined;
}

export const EMPTY_FINGERPRINT: Fingerprint = { length: 0, head: 0, tail: 0 };

const scratch = Buffer.allocUnsafeSlow(HEAD_BYTES);

/** Goes by what can be read and never by stat, whose size may be stale. */
export function plainContent(fd: number): FileContent {
  return {
    hash(start: number, end: number): number | undefined {
      const length = end - start;
      if (length === 0) return 0;
      return readSync(fd, scratch, 0, length, start) === length ? crc32(scratch.subarray(0, length)) : undefined;
    },
  };
}

/** At least `known`, and more than stat says if there is more to be read. */
export function lengthOf(fd: number, known: number): number {
  const size = Math.max(fstatSync(fd).size, known);
  return size + readSync(fd, scratch, 0, scratch.length, size);
}

export function tailStart(length: number): number {
  return Math.max(length - TAIL_BYTES, 0);
}

export function takeFingerprint(content: FileContent, length: number): Fingerprint | undefined {
  const head = content.hash(0, Math.min(length, HEAD_BYTES));
  const tail = content.hash(tailStart(length), length);
  return head === undefined || tail === undefined ? undefined : { length, head, tail };
}

export function hasHead(content: FileContent, { length, head }: Fingerprint): boolean {
  return content.hash(0, Math.min(length, HEAD_BYTES)) === head;
}

/** Whether `content` begins with the bytes that `fingerprint` was taken from. */
export function beginsWith(content: FileContent, fingerprint: Fingerprint): boolean {
  return (
    hasHead(content, fingerprint) &&
    content.hash(tailStart(fingerprint.length), fingerprint.length) === fingerprint.tail
  );
}

export function sameFingerprint(a: Fingerprint, b: Fingerprint): boolean {
  return a.length === b.length && a.head === b.head && (a.tail ?? b.tail) === (b.tail ?? a.tail);
}
