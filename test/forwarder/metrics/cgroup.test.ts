import { writeFileSync } from 'node:fs';
import { availableParallelism } from 'node:os';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { createCgroupReader } from '../../../src/forwarder/metrics/cgroup.js';
import { MB } from '../../support/quantities.js';
import { scratchFolder } from '../../support/scratch.js';

const version2 = (group: string, files: Record<string, string> = {}) =>
  scratchFolder({
    'proc/self/cgroup': `0::${group}\n`,
    ...Object.fromEntries(
      Object.entries({
        'memory.current': `${500 * MB}`,
        'memory.max': `${512 * MB}`,
        'memory.stat': `anon 1\nactive_file 2\ninactive_file ${400 * MB}`,
        'cpu.stat': 'usage_usec 1000000\nuser_usec 5',
        'cpu.max': '50000 100000',
        ...files,
      }).map(([name, text]) => [join('sys/fs/cgroup', group, name), `${text}\n`]),
    ),
  });

const version1 = (limit: string) =>
  scratchFolder({
    'proc/self/cgroup': '4:memory:/docker/abc\n3:cpu,cpuacct:/docker/abc\n0::/\n',
    'sys/fs/cgroup/memory/memory.usage_in_bytes': `${500 * MB}\n`,
    'sys/fs/cgroup/memory/memory.limit_in_bytes': `${limit}\n`,
    'sys/fs/cgroup/memory/memory.stat': `inactive_file 1\ntotal_inactive_file ${400 * MB}\n`,
    'sys/fs/cgroup/cpuacct/cpuacct.usage': '1000000000\n',
    'sys/fs/cgroup/cpu/cpu.cfs_quota_us': '-1\n',
    'sys/fs/cgroup/cpu/cpu.cfs_period_us': '100000\n',
  });

test.each([
  ['version 2', () => version2('/')],
  ['version 2, below the top', () => version2('/system.slice/shop.service')],
  ['version 1', () => version1(`${512 * MB}`)],
])('%s leaves out the page cache', (_, root) => {
  expect(createCgroupReader(root())()).toEqual({
    cpuUsage: null,
    memoryUsed: 100 * MB,
    memoryMax: 512 * MB,
    memoryPercent: 19.53,
  });
});

test.each([
  ['version 2', () => version2('/', { 'memory.max': 'max' })],
  ['version 1', () => version1('9223372036854771712')],
])('%s with no limit has no maximum and no percentage', (_, root) => {
  expect(createCgroupReader(root())()).toMatchObject({ memoryUsed: 100 * MB, memoryMax: null, memoryPercent: null });
});

test.each([
  ['half a core', () => version2('/'), 'cpu.stat', 'usage_usec 3000000\n', 0.4],
  ['every core', () => version1('1'), 'cpuacct/cpuacct.usage', '3000000000\n', 0.2 / availableParallelism()],
])('CPU is the share used of an allowance of %s', (_, makeRoot, file, twoSecondsLater, share) => {
  const root = makeRoot();
  const times = [0, 10_000];
  const read = createCgroupReader(root, () => Number(times.shift()));
  read();
  writeFileSync(join(root, 'sys/fs/cgroup', file), twoSecondsLater);
  expect(read().cpuUsage).toBeCloseTo(share, 3);
});

test('says what to do where there are no cgroups', () => {
  expect(createCgroupReader(scratchFolder())).toThrow(/remove `metrics.scope`/);
});
