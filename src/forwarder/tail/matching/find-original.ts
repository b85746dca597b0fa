import { closeSync } from 'node:fs';
import { holds, plainContent, sameMarks } from '../marks.js';
import { openFile } from '../open-files.js';
import type { Stream } from '../stream.js';
import { otherKin, type Round } from './round.js';
import type { Sighting } from './sighting.js';

/** Rule 3: a sibling that is a prefix of an owned file is a copy of it. Throws if that cannot be told now. */
export function findOriginal(round: Round, { file, marks }: Sighting): Stream | undefined {
  const logs = file.standing === 'live' ? otherKin(file) : [file.log, ...file.kin];
  const original = round.streams.of(logs).find((stream) => {
    const { inode, isLive, trailer, marks: owned } = stream.entry;
    if (inode === undefined) return false;
    // What was last written before the live file existed is no copy of it, however alike they begin.
    if (isLive && file.modifiedAt < (round.scan.files.get(inode)?.bornAt ?? 0)) return false;
    if (sameMarks(owned, marks)) return true;
    if (!stream.isFollowed || trailer || (!isLive && owned.length < marks.length)) return false;
    if (holds(plainContent(stream.open()), marks)) return true;
    if (!stream.refresh()) throw new Error('it was truncated during the comparison');
    return false;
  });
  if (!original && logs.some((log) => round.uncheckedLogs.has(log))) throw new Error('an owner is unchecked');
  return original;
}

/** The same rule, for a live file that has no stream yet. */
export function isCopyOfNewLog({ file, marks }: Sighting, { file: live, trailer }: Sighting): boolean {
  const isRelated = live !== file && (live.log === file.log || file.kin.includes(live.log));
  if (live.standing !== 'live' || trailer || !isRelated || file.modifiedAt < live.bornAt) return false;
  const fd = openFile(live.path, live.inode);
  try {
    return holds(plainContent(fd), marks);
  } finally {
    closeSync(fd);
  }
}
