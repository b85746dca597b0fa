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
    // A stream with no bytes yet is known only by its inode, which another file may have got since it was closed.
    // Its file is then entered anew, unless the stream is the only proof of how this log rotates.
    const isUnsure =
      marks.length + stream.position === 0 && file?.standing !== 'maybe' && (wasAway || file?.standing !== 'live');
    const isReachable = (stream.isOpen && stream.isFollowed) || (file !== undefined && !isUnsure);
    if (isReachable && isOverwritten(round, stream, file)) round.overwritten.add(stream);

    if (!isReachable || round.overwritten.has(stream)) {
      stream.loseOwner({ goneUnseen: isLive && !ended && wasAway });
      if (marks.length === 0) round.streams.remove(stream);
    } else if (file) keep(round, stream, file, stream.entry.marks.length > marks.length);
    else stream.detachedAt ??= performance.now();
  }
}

function isOverwritten(round: Round, stream: Stream, file: LogFile | undefined): boolean {
  if (file?.signature && file.signature === stream.signature) return false;
  try {
    if (!stream.refresh(file?.path)) return true;
    stream.signature = file?.signature;
  } catch (error) {
    if (stream.entry.isLive || isMissing(error)) round.uncheckedLogs.add(stream.entry.log);
    if (stream.isFollowed) round.complain(file?.path ?? stream.entry.path, error);
  } finally {
    if (!stream.isFollowed) stream.close();
  }
  return false;
}

function keep(round: Round, stream: Stream, file: LogFile, hasGrown: boolean): void {
  const { role, copyOf, trailer } = stream.entry;
  if (role === 'copy') round.copied.set(file.inode, copyOf);
  // A copy that has grown is judged again, and history that takes the log's name is history no more.
  if ((role === 'copy' && hasGrown) || (role === 'history' && file.standing === 'live' && !trailer)) {
    round.streams.remove(stream);
  } else {
    round.owners.set(file.inode, stream);
    round.streams.move(stream, file);
  }
}
