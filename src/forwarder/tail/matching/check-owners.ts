import { isMissing } from '../folders.js';
import type { LogFile } from '../scan.js';
import type { Stream } from '../stream.js';
import type { Round } from './round.js';

/** Rule 1: an owner whose marks still match keeps its stream, renamed or not. */
export function checkOwners(round: Round, wasAway: boolean): void {
  for (const stream of round.streams.list()) {
    const { inode, marks, isLive, ended } = stream.entry;
    if (inode === undefined) continue;
    const file = round.owners.has(inode) ? undefined : round.scan.files.get(inode);
    const isReachable = (stream.isOpen && stream.isFollowed) || (file && !mayBeStranger(stream, file, wasAway));
    const verdict = isReachable ? verify(round, stream, file) : 'gone';
    if (verdict === 'overwritten') round.overwritten.add(stream);

    if (verdict === 'gone' || verdict === 'overwritten') {
      stream.loseOwner({ goneUnseen: isLive && !ended && wasAway });
      if (marks.length === 0) round.streams.remove(stream);
    } else if (verdict === 'unknown') round.owners.set(inode, stream);
    else if (file) keep(round, stream, file, stream.entry.marks.length > marks.length);
    else stream.detachedAt ??= performance.now();
  }
}

/**
 * The inode of a file that we do not hold open may since have gone to another, which the marks of an empty or a
 * banner-only stream would not show. Such a stream gives up its owner, and finds it again if it is the right one.
 */
function mayBeStranger({ entry, position, isFollowed }: Stream, file: LogFile, wasAway: boolean): boolean {
  const isLive = file.standing === 'live';
  if (!isFollowed || entry.trailer) return false;
  if (entry.ended === 'deleted' && entry.isLive) return true;
  // An empty stream is kept where it is the only proof of how this log rotates.
  if (entry.marks.length + position === 0) return file.standing !== 'maybe' && (wasAway || !isLive || !entry.isLive);
  return entry.marks.length > 0 && !entry.isLive && (isLive || file.size > entry.marks.length);
}

/** `unknown` leaves the stream as it is, since the file that has its inode now may be another. */
function verify(round: Round, stream: Stream, file: LogFile | undefined): 'kept' | 'overwritten' | 'gone' | 'unknown' {
  if (file?.stamp && file.stamp === stream.stamp) return 'kept';
  try {
    if (!stream.refresh(file?.path)) return 'overwritten';
    stream.stamp = file?.stamp;
  } catch (error) {
    // The descriptor may have gone stale, and a file that only it reached is then lost to us.
    stream.close();
    if (!file) return 'gone';
    if (stream.entry.isLive || isMissing(error)) round.uncheckedLogs.add(stream.entry.log);
    if (stream.isFollowed) round.complain(file.path, error);
    if (isMissing(error) || !stream.isFollowed) return 'unknown';
  } finally {
    if (!stream.isFollowed) stream.close();
  }
  return 'kept';
}

function keep(round: Round, stream: Stream, file: LogFile, hasGrown: boolean): void {
  const { role, trailer } = stream.entry;
  // A copy that has grown is judged again, and history that takes the log's name is history no more.
  if ((role === 'copy' && hasGrown) || (role === 'history' && file.standing === 'live' && !trailer)) {
    round.streams.remove(stream);
  } else {
    round.owners.set(file.inode, stream);
    round.streams.move(stream, file);
  }
}
