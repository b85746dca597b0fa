import { join } from 'node:path';
import { freePort } from './victoria-logs.js';

let metricsAddress;

/** With its defaults. It parses JSON lines and compresses, but joins no traces, reads no text header and masks nothing. */
export const vlagent = {
  name: 'vlagent',
  program: process.env.VLAGENT,
  absent: 'set VLAGENT to its executable',
  // It would ship Docker's wrapper as it is.
  supports: (format) => format !== 'docker',
  async configure({ logs, folder, port }) {
    metricsAddress = `127.0.0.1:${await freePort()}`;
    return [
      `-fileCollector.glob=${logs}/*.log`,
      `-remoteWrite.url=http://127.0.0.1:${port}/insert/native`,
      `-tmpDataPath=${join(folder, 'data')}`,
      `-httpListenAddr=${metricsAddress}`,
    ];
  },
  /** Its requests are in a binary format of its own, so its own count of lines stands in for the sink's. */
  async faults(expected) {
    const metrics = await (await fetch(`http://${metricsAddress}/metrics`)).text();
    const lines = Number(/^vl_rows_ingested_total\{type="file_logs"\} (\d+)/m.exec(metrics)?.[1]);
    return lines === expected.lines ? [] : [`lines ${lines}, expected ${expected.lines}`];
  },
};
