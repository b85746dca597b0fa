import { errorMessage } from '../../common/errors.js';
import type { Consumer } from '../../protocol/wire.js';
import { toShare } from '../metrics/usage.js';
import type { Container } from './container.js';
import { type DockerClient, isGone, NOT_DOCKER } from './docker-client.js';

interface Stats {
  cpu_stats?: { cpu_usage?: { total_usage?: number }; system_cpu_usage?: number; online_cpus?: number };
  memory_stats?: { usage?: number; stats?: { inactive_file?: number; total_inactive_file?: number } };
}

/** Reads containers' CPU and memory. CPU is the average since the previous read, so a container's first has none. */
export class UsageReader {
  readonly #client: DockerClient;
  #previous = new Map<string, Stats['cpu_stats']>();

  constructor(client: DockerClient) {
    this.#client = client;
  }

  /** All at once, since an engine may take a second over each. */
  async read(containers: Container[], signal: AbortSignal): Promise<Consumer[]> {
    const previous = this.#previous;
    this.#previous = new Map();
    const readings = containers.map(async (container) => {
      const path = `/containers/${container.id}/stats?stream=false&one-shot=true`;
      const stats = await this.#client.getJson<Stats>(path, signal).catch((error: unknown): Stats => {
        // The engine sends an empty reply for a container that is removed while it is measured.
        if (isGone(error) || errorMessage(error) === NOT_DOCKER) return {};
        throw error;
      });
      this.#previous.set(container.id, stats.cpu_stats);
      return toConsumer(container, stats, previous.get(container.id)) ?? [];
    });
    return (await Promise.all(readings)).flat();
  }
}

function toConsumer(container: Container, stats: Stats, before: Stats['cpu_stats']): Consumer | undefined {
  const { cpu_stats: cpu, memory_stats: memory } = stats;
  // It has stopped meanwhile.
  if (!memory?.usage && !cpu?.cpu_usage?.total_usage) return undefined;
  const used = Number(cpu?.cpu_usage?.total_usage) - Number(before?.cpu_usage?.total_usage);
  const ofMachine = used / (Number(cpu?.system_cpu_usage) - Number(before?.system_cpu_usage));
  const share = container.cpuLimit ? (ofMachine * Number(cpu?.online_cpus)) / container.cpuLimit : ofMachine;
  // As `docker stats` does, without the cache that the kernel drops first. The first name is cgroup v1's.
  const cache = memory?.stats?.total_inactive_file ?? memory?.stats?.inactive_file ?? 0;
  return {
    name: container.name,
    // Negative after a restart.
    cpuUsage: Number.isFinite(share) && share >= 0 ? toShare(share) : null,
    memoryUsed: Math.max((memory?.usage ?? 0) - cache, 0),
    memoryMax: container.memoryLimit,
  };
}
