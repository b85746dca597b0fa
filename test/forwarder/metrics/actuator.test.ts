import { expect, test } from 'vitest';
import { readJvmUsage } from '../../../src/forwarder/metrics/actuator.js';
import { serve } from '../../support/http.js';

// Each pool's maximum, for a heap of 1,200.
test.each([
  { 'ZGC Young Generation': 1200, 'ZGC Old Generation': 1200 },
  { 'Shenandoah Young Gen': 1200, 'Shenandoah Old Gen': 1200 },
  { ZHeap: 1200 },
  { 'Eden Space': 350, 'Survivor Space': 50, 'Tenured Gen': 800 },
])('a full heap reads as full with the pools %j', async (pools) => {
  const url = await serve((request, response) => {
    const { pathname, searchParams } = new URL(request.url, 'http://app');
    const ids = Object.keys(pools).filter((id) => ['area:heap', `id:${id}`].includes(searchParams.get('tag')));
    const value = pathname.endsWith('max') ? ids.reduce((sum, id) => sum + pools[id], 0) : 1200;
    response.end(JSON.stringify({ measurements: [{ value }], availableTags: [{ tag: 'id', values: ids }] }));
  });
  expect(await readJvmUsage(`${url}/actuator/metrics`)).toMatchObject({ memoryMax: 1200, memoryPercent: 100 });
});
