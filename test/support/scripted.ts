import type { IncomingMessage } from 'node:http';
import { serve } from './http.js';

export interface Answer {
  status: number;
  body?: string;
  headers?: Record<string, string>;
}

/** Serves `answer` on loopback until the test ends, except where the test has put in another answer first. */
export async function serveScripted(answer: (request: IncomingMessage, url: URL) => Promise<Answer>) {
  const refusals: { status: number; reason: string }[] = [];
  const scripted: (Answer | 'hang')[] = [];
  const origin = await serve(async (request, response) => {
    const next = scripted.shift() ?? (await answer(request, new URL(request.url ?? '', origin)));
    if (next === 'hang') return void refusals.push({ status: 0, reason: 'hang' });
    if (next.status >= 300) refusals.push({ status: next.status, reason: next.body ?? '' });
    response.writeHead(next.status, next.headers).end(next.body);
  });
  return {
    origin,
    refusals,
    /** Answers the next requests with these, whatever they hold. */
    answerNext: (...answers: (Answer | 'hang')[]) => void scripted.push(...answers),
  };
}
