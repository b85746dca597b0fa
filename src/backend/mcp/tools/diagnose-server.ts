import { diagnose } from '../../diagnosis/diagnose.js';
import { renderDiagnosis } from '../text/diagnosis.js';
import { parseRange, rangeArguments, repeatRange, serverName } from './arguments.js';
import { defineTool, type Tool } from './tool.js';

export const diagnoseServer: Tool = defineTool({
  name: 'diagnose_server',
  title: 'Diagnose a server',
  description:
    'Use this first whenever the user asks what is wrong with a server, why it is slow or failing, or whether it is fine. ' +
    'Gives a verdict (healthy, degraded, down, or unknown when there is no data), then the evidence, most telling first: ' +
    'errors that are new or far above their own baseline with root cause and application frame, health changes, ' +
    'CPU, memory and disk pressure, restarts and OOM kills, a timeline, what is missing, and matching runbooks.',
  input: { serverName, ...rangeArguments },
  async answer(args, { context, now }) {
    const range = parseRange(args, now);
    return renderDiagnosis(await diagnose(context, args.serverName, range), repeatRange(args, range), now);
  },
});
