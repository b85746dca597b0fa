import { parseArgs } from 'node:util';
import { stopSignal } from '../common/stop-signal.js';
import { startSampleApp } from './sample-app.js';

// The sample app as a process of its own, for the compose example.

const { values } = parseArgs({
  options: {
    log: { type: 'string' },
    host: { type: 'string', default: '127.0.0.1' },
    port: { type: 'string', default: '9090' },
  },
});
const app = await startSampleApp({ logFile: values.log, host: values.host, port: Number(values.port) });
console.log(`The sample shop serves ${app.healthUrl}`);
await stopSignal();
await app.stop();
