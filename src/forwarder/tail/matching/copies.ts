import { closeSync } from 'node:fs';
import { beginsWith, HEAD_BYTES, plainContent, sameFingerprint } from '../fingerprint.js';
import { openFile } from '../open-files.js';
import type { Stream } from '../stream.js';
import type { Candidate } from './candidate.js';
import { type MatchState, otherLogs } from './match-state.js';

/** Telling whether a file is the beginning of another takes a read of each, so only the likeliest are tried. */
const MAX_PREFIX_CHECKS = 16;

/** Rule 3: a sibling that is a prefix of an owned file is a copy of it. Throws if that cannot be told now. */
export function findOriginal(state: MatchState, { file, fingerprint }: Candidate): Stream | undefined {
  const logs = file.kind === 'live' ? otherLogs(file) : [file.log, ...file.relatedLogs];
  const suspects = [...new Set(logs)].flatMap((log) => {
    const { byHead, live, plain } = state.indexOf(log);
    const alike = byHead.get(fingerprint.head) ?? [];
    const longer = (fingerprint.length < HEAD_BYTES ? plain : alike).slice(-MAX_PREFIX_CHECKS);
    return [...alike.filter(({ entry }) => sameFingerprint(entry.fingerprint, fingerprint)), ...longer, ...live];
  });
  const original = suspects.find((stream) => {
    const { inode, isLive, trailer, fingerprint: owned } = stream.entry;
    if (inode === undefined) return false;
    // What was last written before the live file existed is no copy of it, however alike they begin.
    const owner = state.scan.files.get(inode);
    if (isLive && owner && file.modifiedAt < Math.min(owner.bornAt, owner.modifiedAt)) return false;
    if (sameFingerprint(owned, fingerprint)) return true;
    if (!stream.isFollowed || trailer || (!isLive && owned.length < fingerprint.length)) return false;
    if (beginsWith(plainContent(stream.open()), fingerprint)) return true;
    if (!stream.refresh()) throw new Error('it was truncated during the comparison');
    return false;
  });
  if (!original && logs.some((log) => state.uncheckedLogs.has(log))) throw new Error('an owner is unchecked');
  return original;
}

/** The same rule, for a live file that has no stream yet. */
export function isCopyOfNewLog({ file, fingerprint }: Candidate, { file: live, trailer }: Candidate): boolean {
  const isRelated = live !== file && (live.log === file.log || file.relatedLogs.includes(live.log));
  if (live.kind !== 'live' || trailer || !isRelated || file.modifiedAt < live.bornAt) return false;
  const fd = openFile(live.path, live.inode);
  try {
    return beginsWith(plainContent(fd), fingerprint);
  } finally {
    closeSync(fd);
  }
}
