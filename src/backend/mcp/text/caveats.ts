import type { BackendContext } from '../../context.js';
import { clockNotes } from '../../diagnosis/notes.js';
import { readThresholds } from '../../store/alerts/settings.js';
import type { Server } from '../../store/schema.js';
import { lines } from './layout.js';
import { timeAndAge } from './times.js';

/** Heads every answer about a server, so that an empty or old one is never read as good news. Usually empty. */
export async function readCaveats({ store, now }: BackendContext, server: Server): Promise<string> {
  const { lastContactAt } = server;
  if (lastContactAt === null) return 'No data has ever arrived from this server, so its state is unknown.';
  const { silenceSeconds } = await readThresholds(store, server.id);
  return lines(
    now() - lastContactAt > silenceSeconds * 1000 &&
      `The forwarder has been silent since ${timeAndAge(lastContactAt, now())}, so the present state is unknown.`,
    ...clockNotes(server).map(({ summary }) => `${summary}.`),
  );
}
