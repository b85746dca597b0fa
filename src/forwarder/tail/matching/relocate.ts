import { basename } from 'node:path';
import { HEAD_BYTES, sameFingerprint } from '../fingerprint.js';
import { isNamedAfter } from '../rotated-names.js';
import type { LogFile } from '../scan.js';
import type { Stream } from '../stream.js';
import { byAge, byLength, type Candidate } from './candidate.js';
import { findOriginal, isCopyOfNewLog } from './copies.js';
import { isOrphan, type MatchState } from './match-state.js';

export type OnShortCopy = (stream: Stream, missingBytes: number) => void;

/** Rule 2: a stream with no owner takes the longest file that holds it. What is taken leaves `candidates`. */
export function relocateOrphans(state: MatchState, candidates: Set<Candidate>, onShortCopy: OnShortCopy): void {
  if (candidates.size === 0) return;
  // The longest go first, so that a stream of which only a banner was seen cannot take another's file.
  const orphans = state.streams
    .list()
    .filter(isOrphan)
    .sort(
      (a, b) => Number(a.isFollowed) - Number(b.isFollowed) || b.entry.fingerprint.length - a.entry.fingerprint.length,
    );
  for (const stream of orphans) {
    const { isLive, fingerprint } = stream.entry;
    // A file that has been rotated away rarely grows, so for its stream an exact match beats a longer one.
    const isExact = (candidate: Candidate): number =>
      Number(!isLive && candidate.fingerprint.length === fingerprint.length);
    const doubt = ({ file }: Candidate): number =>
      Number(file.kind === 'nearby' && !isNamedAfter(basename(file.path), stream.entry.log));
    const [home] = [...candidates]
      .filter((candidate) => fits(state, stream, candidate, candidates))
      .sort((a, b) => doubt(a) - doubt(b) || isExact(b) - isExact(a) || byLength(a, b));
    if (home) adopt(state, stream, home, candidates);
  }
  for (const stream of orphans) {
    if (!stream.isFollowed) continue;
    const copy = stream.hasOwner
      ? findCopyOfDeleted(stream, [...candidates])
      : findShortCopy(state, stream, [...candidates]);
    if (!copy) continue;
    const { id, log, fingerprint, lostFrom } = stream.entry;
    if (!stream.hasOwner && stream.position < copy.fingerprint.length) {
      adopt(state, stream, copy, candidates);
      if (lostFrom === undefined) onShortCopy(stream, fingerprint.length - copy.fingerprint.length);
    } else if (!state.owners.has(copy.file.inode)) {
      candidates.delete(copy);
      Object.assign(copy.file, copy.file.nearby?.get(log)?.name);
      state.add(copy.file, { role: 'copy', copyOf: id, fingerprint: copy.fingerprint, trailer: copy.trailer });
    }
  }
}

function fits(state: MatchState, stream: Stream, candidate: Candidate, all: Set<Candidate>): boolean {
  const { file, fingerprint, continues } = candidate;
  const { entry } = stream;
  const isLive = file.kind === 'live';
  if (!stream.isFollowed) {
    const isRelated = file.log === entry.log || file.relatedLogs.includes(entry.log);
    return (
      isRelated &&
      !state.owners.has(file.inode) &&
      (!isLive || entry.isLive) &&
      sameFingerprint(entry.fingerprint, fingerprint)
    );
  }
  if (!continues.includes(stream)) return false;
  if (isOlderNearby(file, stream)) return false;
  if (isLive && file.log === entry.log) return !entry.ended && (entry.isLive || entry.fingerprint.length >= HEAD_BYTES);
  // The app may go on writing to the deleted file that we hold, so a mere copy of it has to wait.
  if (fingerprint.length === entry.fingerprint.length) return !stream.isDetached;
  // What it holds beyond our fingerprint must not be another stream's, as it can be when both begin with one banner.
  const copy = state.owners.get(file.inode);
  return copy ? copy.entry.copyOf === entry.id : !isCopyOfAnother(state, stream, candidate, [...all]);
}

/** A file that is older than the stream's own cannot have been made from it, however alike they begin. */
function isOlderNearby({ nearby, bornAt, modifiedAt }: LogFile, { entry }: Stream): boolean {
  return nearby !== undefined && Math.min(bornAt, modifiedAt) < (entry.bornAt ?? 0);
}

function isCopyOfAnother(state: MatchState, stream: Stream, candidate: Candidate, all: Candidate[]): boolean {
  try {
    if (state.owners.has(candidate.file.inode)) return false;
    return (
      (findOriginal(state, candidate) ?? stream) !== stream || all.some((other) => isCopyOfNewLog(candidate, other))
    );
  } catch {
    state.waitFor(candidate.file);
    return true;
  }
}

/** The stream stays with its deleted file for now, but a nearby copy of it already shows where the log rotates to. */
function findCopyOfDeleted(stream: Stream, candidates: Candidate[]): Candidate | undefined {
  const isWhole = ({ continues, fingerprint }: Candidate): boolean =>
    continues.includes(stream) && fingerprint.length === stream.entry.fingerprint.length;
  return stream.isDetached ? candidates.find((candidate) => candidate.file.nearby && isWhole(candidate)) : undefined;
}

/** copytruncate's copy lacks what was written between the copy and the truncation. */
function findShortCopy(state: MatchState, stream: Stream, candidates: Candidate[]): Candidate | undefined {
  const { id, log, fingerprint } = stream.entry;
  if (state.waitingLogs.has(log)) return undefined;
  const shorter = candidates.filter(
    (candidate) =>
      candidate.fingerprint.length < fingerprint.length && !isCopyOfAnother(state, stream, candidate, candidates),
  );
  const [known] = shorter.filter(({ file }) => state.owners.get(file.inode)?.entry.copyOf === id).sort(byLength);
  if (known || !state.overwritten.has(stream)) return known;
  // Only the heads were compared, which is too weak to take a file of a full head or more from its present stream.
  const isCandidate = ({ file, beginsLike, fingerprint: { length } }: Candidate): boolean =>
    file.kind !== 'live' &&
    !isOlderNearby(file, stream) &&
    beginsLike.includes(stream) &&
    (length < HEAD_BYTES || !state.owners.has(file.inode));
  return shorter.filter(isCandidate).sort(byAge)[0];
}

function adopt(state: MatchState, stream: Stream, candidate: Candidate, candidates: Set<Candidate>): void {
  const { file, fingerprint, trailer } = candidate;
  const formerCopy = state.owners.get(file.inode);
  if (formerCopy) state.streams.remove(formerCopy);
  state.assign(stream, file);
  stream.update({ fingerprint, trailer });
  // A copy's file stays among the candidates, since the stream that it was copied from may need it.
  if (stream.entry.role !== 'copy') candidates.delete(candidate);
  if (stream.isFollowed) state.open(stream);
}
