import { diagnose } from '../../diagnosis/diagnose.js';
import { requireServer } from '../../http/known-server.js';
import { renderDiagnosis } from '../text/diagnosis.js';
import { parseQuestion, rangeArguments, repeatRange, serverName } from './arguments.js';
import { defineTool, type Tool } from './tool.js';

export const diagnoseServer: Tool = defineTool({
  name: 'diagnose_server',
  title: 'Diagnose a server',
  description:
    'Use this first whenever the user asks what is wrong with a server, why it is slow or failing, or whether it is fine. ' +
    'Gives a verdict about now (healthy, degraded, down, or unknown when it could not see), then the open incidents, cause first: ' +
    'stopped services, crashes and OOM kills, new or spiking errors with root cause and application frame, failing health checks ' +
    'and requests, CPU, memory and disk pressure. Then what ended earlier in the range, a timeline, and matching runbooks. ' +
    'With an until in the past, the verdict is the worst of that range.',
  input: { serverName, ...rangeArguments },
  async answer(args, { context, now }) {
    const question = parseQuestion(args, now);
    const diagnosis = await diagnose(context, await requireServer(context, args.serverName), question);
    return renderDiagnosis(diagnosis, repeatRange(args, question), now);
  },
});
