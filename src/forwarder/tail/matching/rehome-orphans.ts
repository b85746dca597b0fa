import { HEAD_BYTES, sameMarks } from '../marks.js';
import type { Stream } from '../stream.js';
import { findOriginal, isCopyOfNewLog } from './find-original.js';
import { isOrphan, type Round } from './round.js';
import { byAge, byLength, type Sighting } from './sighting.js';

export type OnShortCopy = (stream: Stream, missingBytes: number) => void;

/** Rule 2: a stream with no owner takes the longest file that holds it. What is taken leaves `sightings`. */
export function rehomeOrphans(round: Round, sightings: Set<Sighting>, onShortCopy: OnShortCopy): void {
  // The best known go first, so that a stream of which only a banner was seen cannot take another's file.
  const orphans = round.streams
    .list()
    .filter(isOrphan)
    .sort((a, b) => Number(a.isFollowed) - Number(b.isFollowed) || b.entry.marks.length - a.entry.marks.length);
  for (const stream of orphans) {
    const { isLive, marks } = stream.entry;
    // A file that has been rotated away rarely grows, so for its stream an exact match beats a longer one.
    const isExact = (sighting: Sighting): number => Number(!isLive && sighting.marks.length === marks.length);
    const [home] = [...sightings]
      .filter((sighting) => fits(round, stream, sighting, sightings))
      .sort((a, b) => isExact(b) - isExact(a) || byLength(a, b));
    if (home) adopt(round, stream, home, sightings);
  }
  for (const stream of orphans) {
    const copy = stream.isFollowed && !stream.hasOwner ? findShortCopy(round, stream, [...sightings]) : undefined;
    if (!copy) continue;
    const { id, marks, lostFrom } = stream.entry;
    if (stream.position < copy.marks.length) {
      adopt(round, stream, copy, sightings);
      if (lostFrom === undefined) onShortCopy(stream, marks.length - copy.marks.length);
    } else if (!round.owners.has(copy.file.inode)) {
      sightings.delete(copy);
      round.streams.add(copy.file, { role: 'copy', copyOf: id, marks: copy.marks, trailer: copy.trailer });
    }
  }
}

function fits(round: Round, stream: Stream, sighting: Sighting, all: Set<Sighting>): boolean {
  const { file, marks, continues } = sighting;
  const { entry } = stream;
  const isLive = file.standing === 'live';
  if (!stream.isFollowed) {
    const isRelated = file.log === entry.log || file.kin.includes(entry.log);
    return isRelated && !round.owners.has(file.inode) && (!isLive || entry.isLive) && sameMarks(entry.marks, marks);
  }
  if (!continues.includes(stream)) return false;
  if (isLive && file.log === entry.log) return !entry.ended && (entry.isLive || entry.marks.length >= HEAD_BYTES);
  // The app may go on writing to the deleted file that we hold, so a mere copy of it has to wait.
  if (marks.length === entry.marks.length) return !stream.isDetached;
  // What it holds beyond our marks must not be another stream's, as it can be when both begin with one banner.
  const copy = round.owners.get(file.inode);
  return copy ? copy.entry.copyOf === entry.id : !isCopyOfAnother(round, stream, sighting, [...all]);
}

function isCopyOfAnother(round: Round, stream: Stream, sighting: Sighting, all: Sighting[]): boolean {
  try {
    if (round.owners.has(sighting.file.inode)) return false;
    return (findOriginal(round, sighting) ?? stream) !== stream || all.some((other) => isCopyOfNewLog(sighting, other));
  } catch {
    round.waitFor(sighting.file);
    return true;
  }
}

/** copytruncate's copy lacks what was written between the copy and the truncation. */
function findShortCopy(round: Round, stream: Stream, sightings: Sighting[]): Sighting | undefined {
  const { id, log, marks } = stream.entry;
  if (round.waitingLogs.has(log)) return undefined;
  const shorter = sightings.filter(
    (sighting) => sighting.marks.length < marks.length && !isCopyOfAnother(round, stream, sighting, sightings),
  );
  const [known] = shorter.filter(({ file }) => round.owners.get(file.inode)?.entry.copyOf === id).sort(byLength);
  if (known || !round.overwritten.has(stream)) return known;
  // Only heads were compared, which is too little to take a longer file from the stream that it is known to copy.
  const isCandidate = ({ file, beginsLike, marks: { length } }: Sighting): boolean =>
    file.standing !== 'live' && beginsLike.includes(stream) && (length < HEAD_BYTES || !round.owners.has(file.inode));
  return shorter.filter(isCandidate).sort(byAge)[0];
}

function adopt(round: Round, stream: Stream, sighting: Sighting, sightings: Set<Sighting>): void {
  const { file, marks, trailer } = sighting;
  const formerCopy = round.owners.get(file.inode);
  if (formerCopy) round.streams.remove(formerCopy);
  round.streams.move(stream, file);
  stream.update({ marks, trailer });
  round.owners.set(file.inode, stream);
  // A copy stays on offer, since the stream that it was copied from may need it.
  if (stream.entry.role !== 'copy') sightings.delete(sighting);
  if (stream.isFollowed) round.hold(stream);
}
