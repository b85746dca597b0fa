import { clockNotes } from '../../diagnosis/clock-gaps.js';
import type { Patient } from '../../diagnosis/patient.js';
import { SILENCE_MS } from '../../diagnosis/thresholds.js';
import { lines } from './layout.js';
import { timeAndAge } from './times.js';

/** Heads every answer about a server, so that an empty or old one is never read as good news. Usually empty. */
export function caveats(patient: Patient): string {
  const { lastContactAt } = patient.server;
  if (lastContactAt === null) return 'No data has ever arrived from this server, so its state is unknown.';
  return lines(
    patient.now - lastContactAt > SILENCE_MS &&
      `The forwarder has been silent since ${timeAndAge(lastContactAt, patient.now)}, so the present state is unknown.`,
    ...clockNotes(patient).map((note) => `${note}.`),
  );
}
