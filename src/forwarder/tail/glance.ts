import type { Scan } from './scan.js';
import { stampAt } from './stamp.js';

/** One stat for each folder and file of the last scan. Returns whether names have changed, which takes a new scan. */
export function glance({ folders, files }: Scan, onWrite: (path: string) => void): boolean {
  for (const [folder, stamp] of folders) if (!stamp || stampAt(folder).stamp !== stamp) return true;
  for (const file of files.values()) {
    // By the log's own name, since any link on the way may have been swapped.
    const { inode, stamp } = stampAt(file.standing === 'live' ? file.log : file.path);
    if (inode !== file.inode) return true;
    if (!stamp || stamp !== file.stamp) onWrite(file.path);
    file.stamp = stamp;
  }
  return false;
}
