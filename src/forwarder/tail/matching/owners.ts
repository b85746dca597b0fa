import { isMissing } from '../folders.js';
import type { LogFile } from '../scan.js';
import type { Stream } from '../stream.js';
import type { MatchState } from './match-state.js';

/** Rule 1: a file that still matches its stream's fingerprint keeps that stream, renamed or not. */
export function checkOwners(state: MatchState, wasAway: boolean): void {
  for (const stream of state.streams.list()) {
    const { inode, fingerprint, isLive, ended } = stream.entry;
    if (inode === undefined) continue;
    const file = state.owners.has(inode) ? undefined : state.scan.files.get(inode);
    const isHeld = stream.isOpen && stream.isFollowed;
    const verdict = isHeld || (file && !mayBeAnotherFile(stream, file, wasAway)) ? verify(state, stream, file) : 'gone';
    if (verdict === 'overwritten') {
      // Other content under our inode is a truncation, unless the file was deleted and a new one got its inode.
      state.overwritten.set(stream, !isHeld && file && isBornAnew(stream, file) ? 'deleted' : 'truncated');
    }

    if (verdict === 'gone' || verdict === 'overwritten') {
      stream.loseOwner({ goneUnseen: isLive && !ended && wasAway });
      if (fingerprint.length === 0) state.streams.remove(stream);
    } else if (verdict === 'unknown') state.owners.set(inode, stream);
    else if (file) keep(state, stream, file, stream.entry.fingerprint.length > fingerprint.length);
    else stream.detachedAt ??= performance.now();
  }
}

function isBornAnew({ entry }: Stream, file: LogFile): boolean {
  return file.bornAt !== (entry.bornAt ?? file.bornAt);
}

/**
 * The inode of a file that we do not hold open may since have gone to another, which the fingerprint of an empty or a
 * banner-only stream would not show. Such a stream gives up its owner, and finds it again if it is the right one.
 */
function mayBeAnotherFile(stream: Stream, file: LogFile, wasAway: boolean): boolean {
  const { entry, position, isFollowed } = stream;
  const isLive = file.kind === 'live';
  if (!isFollowed || entry.trailer) return false;
  if (entry.ended === 'deleted' && entry.isLive) return true;
  if (file.path !== entry.path && isBornAnew(stream, file)) return true;
  // An empty stream is kept where it is the only proof of how this log rotates.
  const isProof = file.kind === 'maybe' || file.kind === 'nearby';
  if (entry.fingerprint.length + position === 0) return !isProof && (wasAway || !isLive || !entry.isLive);
  // A rotated file neither grows nor takes the log's name again. One that was only moved aside may.
  if (entry.isLive || (entry.nearbyShape && !isBornAnew(stream, file))) return false;
  return entry.fingerprint.length > 0 && (isLive || file.size > entry.fingerprint.length);
}

/** `unknown` leaves the stream as it is, since the file that has its inode now may be another. */
function verify(
  state: MatchState,
  stream: Stream,
  file: LogFile | undefined,
): 'kept' | 'overwritten' | 'gone' | 'unknown' {
  if (file?.version && file.version === stream.version) return 'kept';
  try {
    if (!stream.refresh(file?.path)) return 'overwritten';
    stream.version = file?.version;
  } catch (error) {
    // The descriptor may have gone stale, and a file that only it reached is then lost to us.
    stream.close();
    if (!file) return 'gone';
    if (stream.entry.isLive || isMissing(error)) state.uncheckedLogs.add(stream.entry.log);
    if (stream.isFollowed) state.report(file.path, error);
    if (isMissing(error) || !stream.isFollowed) return 'unknown';
  } finally {
    if (!stream.isFollowed) stream.close();
  }
  return 'kept';
}

function keep(state: MatchState, stream: Stream, file: LogFile, hasGrown: boolean): void {
  const { role, trailer } = stream.entry;
  // A copy that has grown is judged again, and so is history that takes the log's own name.
  if ((role === 'copy' && hasGrown) || (role === 'history' && file.kind === 'live' && !trailer)) {
    state.streams.remove(stream);
  } else state.assign(stream, file);
}
