import { dirname } from 'node:path';
import { formatBytes } from '../../common/format.js';
import { DAY_MS, MINUTE_MS } from '../../common/time.js';
import type { LogSource } from '../config/config.js';
import type { Losses } from '../state/losses.js';
import { deviceOf, versionAt } from './file-version.js';
import type { Readers } from './readers.js';
import type { Scan } from './scan.js';
import type { Stream, StreamEntry } from './stream.js';
import type { Streams } from './streams.js';

/** An open deleted file keeps its disk space in use, so at most this many are held while reading is blocked. */
const MAX_HELD_DELETED_FILES = 64;
/** A burst of deleted files is read within this time, unless reading is blocked. */
const BURST_MS = 500;
/** How long a file that nothing writes to stays open, once it is deleted or rotated. */
const LINGER_MS = 5000;
/** A file moved out of sight costs no space, and its writer may be slow to reopen. */
const MOVED_LINGER_MS = 5 * MINUTE_MS;
/** A file may be between two names. A gzip that is being written may take much longer. */
const GRACE_MS = 2000;
const WAITING_GRACE_MS = 60_000;
/** How long a stream without a file is remembered, so that the file is not sent again if it turns up. */
const FORGET_DELETED_LOG_MS = 2 * GRACE_MS;
const FORGET_MS = 2 * MINUTE_MS;
const FORGET_UNMOUNTED_MS = 7 * DAY_MS;

export interface RetirementContext {
  streams: Streams;
  readers: Readers;
  losses: Losses;
  sources: LogSource[];
  scan: Scan;
  waitingLogs: Set<string>;
  /** Whether reading waits for the backend or the spool. */
  isBlocked: boolean;
}

/** Which logs and sources the scan found files of. */
interface Present {
  liveLogs: Set<string>;
  logs: Set<string>;
  sources: Set<string>;
}

/**
 * After a scan: closes files that are done with, counts what is gone for good (rule 5), and forgets old streams.
 * Returns whether a stream is still waiting to be closed or counted, so that another scan should follow soon.
 */
export function retireStreams(context: RetirementContext): boolean {
  const { streams, readers, scan } = context;
  const all = streams.list();
  const files = [...scan.files.values()].filter(({ kind }) => kind !== 'nearby');
  const present: Present = {
    liveLogs: new Set(files.filter(({ kind }) => kind === 'live').map(({ log }) => log)),
    logs: new Set(files.map(({ log }) => log)),
    sources: new Set(files.map(({ source }) => source.path)),
  };
  closeDetachedFiles(all, context.isBlocked);
  for (const stream of all) {
    if (!stream.hasOwner) handleMissingFile(stream, context, present);
    else if (!stream.isOpen) readers.release(stream);
    else if (!stream.entry.isLive && !stream.isDetached && isQuietFor(stream, LINGER_MS)) stream.close();
  }
  streams.openFiles.closeIdle();
  return all.some(({ isDetached, isOpen, hasOwner, entry: { isLive, goneAt = 0 } }) =>
    hasOwner ? isDetached || (isOpen && !isLive) : Date.now() - goneAt < 3 * GRACE_MS,
  );
}

export function countLoss(losses: Losses, entry: StreamEntry, bytes: number): void {
  const amount = bytes > 0 ? `${formatBytes(bytes)} not yet sent are lost` : 'anything written to it meanwhile is lost';
  const when = entry.goneUnseen ? ' while the forwarder was stopped or paused' : '';
  const advice =
    'Keep more rotated files, plain or gzipped, in its folder or one just below, or raise spool.maxSize if it was full';
  const how = entry.ended === 'truncated' ? 'overwritten or truncated' : 'deleted or moved away';
  const warning = `${entry.path} was ${how}${when}, and no rotated file holds the rest: ${amount}. ${advice}`;
  losses.count(entry.ended === 'truncated' ? 'file-truncated' : 'file-gone', bytes, warning);
}

function closeDetachedFiles(all: Stream[], isBlocked: boolean): void {
  const detached = all.filter((stream) => stream.isDetached).sort((a, b) => b.unread - a.unread);
  for (const [index, stream] of detached.entries()) {
    if (!stream.entry.ended && stream.isDeleted) stream.update({ ended: 'deleted' });
    const isDone = isQuietFor(stream, stream.entry.ended ? LINGER_MS : MOVED_LINGER_MS);
    const isStuck = isBlocked && performance.now() - (stream.detachedAt ?? 0) >= BURST_MS;
    if (isDone || (index >= MAX_HELD_DELETED_FILES && (stream.unread === 0 || isStuck))) stream.loseOwner();
  }
}

function isQuietFor(stream: Stream, ms: number): boolean {
  return stream.unread === 0 && performance.now() - Math.max(stream.grewAt, stream.detachedAt ?? 0) >= ms;
}

/** Sends what was read of it, counts the rest as lost once no file can turn up, and in the end forgets it. */
function handleMissingFile(stream: Stream, context: RetirementContext, present: Present): void {
  const { streams, readers, losses, sources, scan, waitingLogs } = context;
  const { entry } = stream;
  const goneMs = Math.abs(Date.now() - (entry.goneAt ?? 0));
  const isWaiting = waitingLogs.has(entry.log);
  if (isWaiting && goneMs < WAITING_GRACE_MS) return;
  readers.flushLast(stream);
  if (goneMs < GRACE_MS) return;

  // An unreadable folder, or a source that left the config, says nothing about what became of the file.
  const isHidden = scan.problems.has(dirname(entry.path)) || !sources.some(({ path }) => path === entry.source);
  const isReplaced = present.liveLogs.has(entry.log);
  if (stream.isFollowed && !isHidden) {
    const bytes = Math.max((entry.lostFrom ?? entry.fingerprint.length) - stream.position, 0);
    // A glob's file that vanishes with no successor is most likely an old one, removed by retention.
    const mayHaveGrown = stream.grewWhileClosed || (entry.goneUnseen && (isReplaced || entry.log === entry.source));
    if (bytes > 0 || mayHaveGrown) {
      // Updated first, so that one save holds both the count and the note that it was counted.
      const before = { ...entry };
      stream.grewWhileClosed = false;
      stream.update({ lostFrom: stream.position, goneUnseen: undefined });
      countLoss(losses, before, bytes);
    }
  }

  if (!readers.release(stream) || isWaiting || entry.acknowledged) return;
  if (goneMs < (entry.ended && !present.logs.has(entry.log) ? FORGET_DELETED_LOG_MS : FORGET_MS)) return;
  const mayReturn = !entry.ended && (isHidden || (!isReplaced && mayBeUnmounted(entry, present)));
  if (!mayReturn || goneMs > FORGET_UNMOUNTED_MS) streams.remove(stream);
}

/** One of a glob's files is simply deleted if others remain and its place is still on the same device. */
function mayBeUnmounted({ source, log, path, device }: StreamEntry, present: Present): boolean {
  if (log === source || !present.sources.has(source)) return true;
  let folder = dirname(path);
  while (!versionAt(folder).inode && folder !== dirname(folder)) folder = dirname(folder);
  return deviceOf(versionAt(folder).inode) !== device;
}
