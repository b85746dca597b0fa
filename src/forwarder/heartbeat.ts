import { errorMessage } from '../common/errors.js';
import { HEARTBEAT_INTERVAL_MS } from '../protocol/limits.js';
import type { ContainerInfo, Heartbeat } from '../protocol/wire.js';
import type { ForwarderContext } from './context.js';
import type { BackendClient } from './delivery/backend-client.js';
import { type Repeating, repeat } from './repeat.js';

/** How a backend without this route answers. */
const UNKNOWN_ROUTE = new Set([404, 405, 500, 501]);
const MAX_SKIPPED_BEATS = 30;

/** Best effort: never spooled, retried or complained about, since the next one says it all again. */
export function startHeartbeat(
  context: ForwarderContext,
  client: Pick<BackendClient, 'post'>,
  describe: () => Heartbeat,
): Repeating {
  let backoff = 0;
  let toSkip = 0;
  return repeat(HEARTBEAT_INTERVAL_MS, async (stopped) => {
    if (toSkip-- > 0) return;
    const containers = await readContainers(context, stopped);
    const body = JSON.stringify({ ...describe(), containers });
    const reply = await client.post('heartbeat', body, stopped).catch(() => undefined);
    backoff = reply && UNKNOWN_ROUTE.has(reply.status) ? Math.min(backoff * 2 + 1, MAX_SKIPPED_BEATS) : 0;
    toSkip = backoff;
  });
}

async function readContainers(
  { config: { dockerSocket }, problems }: ForwarderContext,
  stopped: AbortSignal,
): Promise<ContainerInfo[] | undefined> {
  if (!dockerSocket) return undefined;
  const { listContainers } = await import('./containers/list-containers.js');
  try {
    const containers = await listContainers(dockerSocket, stopped);
    problems.clear('containers', dockerSocket);
    return containers;
  } catch (error) {
    stopped.throwIfAborted();
    problems.raise('containers', dockerSocket, errorMessage(error));
    return undefined;
  }
}
