import { findOriginal } from './find-original.js';
import type { Round } from './round.js';
import { byAge, byLength, type Sighting } from './sighting.js';

/** Rule 4: any file that is no copy is a new stream, read from its start. */
export function enterNewFiles(round: Round, sightings: Sighting[]): void {
  const { streams } = round;
  const unowned = sightings
    .filter(({ file }) => !round.owners.has(file.inode))
    .sort(byAge)
    .map((sighting) => ({ ...sighting, order: streams.nextOrder() }));
  // The longest first, so that an original is there before its copies.
  for (const sighting of unowned.sort(byLength)) {
    const { file, marks, trailer, order } = sighting;
    try {
      const original = findOriginal(round, sighting)?.entry;
      if (original?.role === 'history' || (trailer && marks.length === 0))
        streams.add(file, { role: 'history', marks, trailer });
      else if (original) streams.add(file, { role: 'copy', copyOf: original.copyOf ?? original.id, marks, trailer });
      else if (round.mayBeGeneration(file)) round.hold(streams.add(file, { role: 'followed', marks, trailer, order }));
    } catch {
      round.waitFor(file);
    }
  }
  // A live file that was still empty when it was entered may have been copied and truncated since.
  for (const stream of streams.of(unowned.map(({ file }) => file.log))) {
    const { inode = '', isLive } = stream.entry;
    if (round.owners.has(inode) && isLive && stream.position === 0) stream.update({ order: streams.nextOrder() });
  }
}
