import { existsSync, readFileSync } from 'node:fs';
import { availableParallelism } from 'node:os';
import { join } from 'node:path';
import type { Usage } from '../../protocol/wire.js';
import { toUsage } from './usage.js';

interface CgroupCounters {
  /** With the page cache. */
  memory: number;
  /** The part of the page cache that the kernel drops first, which `docker stats` leaves out too. */
  inactiveFile: number;
  memoryLimit: number;
  cpuSeconds: number;
  /** In cores. */
  cpuLimit: number;
}

/** Version 1 writes "no limit" as a number close to 2^63. */
const NO_LIMIT_BYTES = 2 ** 60;

/** Reads the figures of this process's own cgroup. CPU is the share of its allowance used since the previous read. */
export function createCgroupReader(root: string = '/', now: () => number = () => performance.now()): () => Usage {
  let previous: { at: number; cpuSeconds: number } | undefined;
  return () => {
    const { memory, inactiveFile, memoryLimit, cpuSeconds, cpuLimit } = readCounters(root);
    if (Number.isNaN(memory)) {
      throw new Error('no cgroup memory figures can be read here; remove `metrics.scope` to report the host alone');
    }
    const at = now();
    const cores = Math.min(cpuLimit > 0 ? cpuLimit : Infinity, availableParallelism());
    const cpu = previous ? (cpuSeconds - previous.cpuSeconds) / ((at - previous.at) / 1000) / cores : Number.NaN;
    previous = { at, cpuSeconds };
    return toUsage(
      Number.isFinite(cpu) ? cpu : null,
      Math.max(memory - (inactiveFile || 0), 0),
      memoryLimit < NO_LIMIT_BYTES ? memoryLimit : null,
    );
  };
}

/** A figure that is missing, or is the word `max`, reads as NaN. */
function readCounters(root: string): CgroupCounters {
  const memberships = readOptional(join(root, 'proc/self/cgroup'))
    .split('\n')
    .map((line) => /^\d+:([^:]*):(.*)$/.exec(line) ?? []);
  const pathOf = (controller: string): string | undefined =>
    memberships.find(([, controllers]) => controllers?.split(',').includes(controller))?.[2];
  const read = (controller: string, file: string): string => {
    const mount = join(root, 'sys/fs/cgroup', controller);
    const own = join(mount, pathOf(controller) ?? '');
    // Docker can mount a container's own group at the top while /proc still shows the host's path to it.
    return readOptional(join(existsSync(own) ? own : mount, file));
  };
  const number = (controller: string, file: string): number => Number.parseFloat(read(controller, file));

  if (pathOf('memory') !== undefined) {
    return {
      memory: number('memory', 'memory.usage_in_bytes'),
      inactiveFile: field(read('memory', 'memory.stat'), 'total_inactive_file'),
      memoryLimit: number('memory', 'memory.limit_in_bytes'),
      cpuSeconds: number('cpuacct', 'cpuacct.usage') / 1e9,
      cpuLimit: number('cpu', 'cpu.cfs_quota_us') / number('cpu', 'cpu.cfs_period_us'),
    };
  }
  // Version 2 has one hierarchy, listed under no controller's name.
  const [quota, period] = read('', 'cpu.max').split(' ');
  return {
    memory: number('', 'memory.current'),
    inactiveFile: field(read('', 'memory.stat'), 'inactive_file'),
    memoryLimit: number('', 'memory.max'),
    cpuSeconds: field(read('', 'cpu.stat'), 'usage_usec') / 1e6,
    cpuLimit: Number(quota) / Number(period),
  };
}

function field(table: string, name: string): number {
  return Number(new RegExp(`^${name} (\\d+)$`, 'm').exec(table)?.[1]);
}

function readOptional(file: string): string {
  try {
    return readFileSync(file, 'utf8');
  } catch {
    return '';
  }
}
