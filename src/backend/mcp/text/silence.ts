import type { Patient } from '../../diagnosis/patient.js';
import { SILENCE_MS } from '../../diagnosis/thresholds.js';
import { timeAndAge } from './times.js';

/** So that an empty or old answer is never read as good news. */
export function describeSilence({ server: { lastContactAt }, now }: Patient): string | undefined {
  if (lastContactAt === null) return 'No data has ever arrived from this server, so its state is unknown.';
  if (now - lastContactAt <= SILENCE_MS) return undefined;
  return `The forwarder has been silent since ${timeAndAge(lastContactAt, now)}, so the present state is unknown.`;
}
