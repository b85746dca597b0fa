import { formatBytes } from '../../common/format.js';
import { DAY_MS, MINUTE_MS } from '../../common/time.js';
import type { Losses } from '../state/losses.js';
import type { Readers } from './readers.js';
import type { Stream, StreamEntry } from './stream.js';
import type { Streams } from './streams.js';

/** Each keeps its disk space in use. */
const MAX_HELD_DELETED_FILES = 64;
/** How long a file that nothing writes to stays open, once it is deleted or rotated. */
const LINGER_MS = 5000;
/** A file moved out of sight costs no space, and its writer may be slow to reopen. */
const MOVED_LINGER_MS = 5 * MINUTE_MS;
/** A file may be between two names. A gzip that is being written may take much longer. */
const GRACE_MS = 2000;
const WAITING_GRACE_MS = 60_000;
/** A stream is remembered longer while its log has no file at all, since a mount may come back. */
const FORGET_MS = 2 * MINUTE_MS;
const FORGET_UNREPLACED_MS = 7 * DAY_MS;

export interface Surroundings {
  streams: Streams;
  readers: Readers;
  losses: Losses;
  /** Logs that have a file under their own name. */
  liveLogs: Set<string>;
  waitingLogs: Set<string>;
  /** Logs whose files cannot be seen for now, which says nothing about what became of them. */
  isHidden: (stream: Stream) => boolean;
}

/**
 * After a scan: closes files that are done with, counts what is gone for good (rule 5), and forgets old streams.
 * Returns whether some of that has yet to wait for a few seconds to pass.
 */
export function retireStreams(surroundings: Surroundings): boolean {
  const { streams, readers } = surroundings;
  const all = streams.list();
  const detached = all.filter((stream) => stream.isDetached).sort((a, b) => b.unread - a.unread);
  for (const [index, stream] of detached.entries()) {
    if (stream.isDeleted && !stream.entry.ended) stream.update({ ended: 'deleted' });
    const isDone = isQuietFor(stream, stream.entry.ended ? LINGER_MS : MOVED_LINGER_MS);
    if (isDone || index >= MAX_HELD_DELETED_FILES) stream.loseOwner();
  }
  for (const stream of all) {
    const { isLive } = stream.entry;
    if (!stream.hasOwner) mourn(stream, surroundings);
    else if (!stream.isOpen) readers.release(stream);
    else if (!isLive && !stream.isDetached && isQuietFor(stream, LINGER_MS)) stream.close();
  }
  return all.some(({ isDetached, isOpen, hasOwner, entry: { isLive, goneAt = 0 } }) =>
    hasOwner ? isDetached || (isOpen && !isLive) : Date.now() - goneAt < 2 * GRACE_MS,
  );
}

export function countGap(losses: Losses, entry: StreamEntry, bytes: number): void {
  const amount = bytes > 0 ? `${formatBytes(bytes)} not yet sent are lost` : 'anything written to it meanwhile is lost';
  const when = entry.goneUnseen ? ' while the forwarder was stopped or paused' : '';
  const advice = 'Rotate by renaming within the folder, keep more rotated files, or raise spool.maxSize if it was full';
  const how = entry.ended === 'truncated' ? 'overwritten or truncated' : 'deleted or moved away';
  const warning = `${entry.path} was ${how}${when}, and no rotated file holds the rest: ${amount}. ${advice}`;
  losses.count(entry.ended === 'truncated' ? 'file-truncated' : 'file-gone', bytes, warning);
}

function isQuietFor(stream: Stream, ms: number): boolean {
  return stream.unread === 0 && performance.now() - Math.max(stream.grewAt, stream.detachedAt ?? 0) >= ms;
}

function mourn(stream: Stream, { streams, readers, losses, liveLogs, waitingLogs, isHidden }: Surroundings): void {
  const { entry } = stream;
  const goneMs = Math.abs(Date.now() - (entry.goneAt ?? 0));
  const isWaiting = waitingLogs.has(entry.log);
  if (isWaiting && goneMs < WAITING_GRACE_MS) return;
  readers.flushLast(stream);
  if (goneMs < GRACE_MS) return;

  if (stream.isFollowed && !isHidden(stream)) {
    const bytes = Math.max((entry.lostFrom ?? entry.marks.length) - stream.position, 0);
    // A glob's file that vanishes with no successor is most likely an old one, removed by retention.
    const isSuspect = entry.goneUnseen && (liveLogs.has(entry.log) || entry.log === entry.source);
    if (bytes > 0 || isSuspect) {
      // Marked first, so that one save holds both the count and the mark.
      const before = { ...entry };
      stream.update({ lostFrom: stream.position, goneUnseen: undefined });
      countGap(losses, before, bytes);
    }
  }
  const mayReturn = !entry.ended && (!liveLogs.has(entry.log) || isHidden(stream));
  const isOld = goneMs > (mayReturn ? FORGET_UNREPLACED_MS : FORGET_MS);
  if (readers.release(stream) && isOld && !isWaiting && !entry.acknowledged) streams.remove(stream);
}
