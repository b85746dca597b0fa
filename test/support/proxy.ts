import { request as forward } from 'node:http';
import { serve } from './http.js';

/** Serves `/doctor` from each of `targets` in turn, or 502 while there is none. */
export async function startProxy({ stripsPrefix = true } = {}) {
  const targets: string[] = [];
  let turn = 0;
  const origin = await serve((request, response) => {
    const { url = '', method, headers } = request;
    const target = targets[turn++ % targets.length];
    if (!url.startsWith('/doctor')) return void response.writeHead(404).end();
    if (!target) return void response.writeHead(502).end('<h1>Bad Gateway</h1>');
    const onward = forward(target + (stripsPrefix ? url.slice('/doctor'.length) : url), { method, headers }, (reply) =>
      reply.pipe(response.writeHead(reply.statusCode ?? 502, reply.headers)),
    );
    request.pipe(onward.on('error', () => response.destroy()));
  });
  return { publicUrl: `${origin}/doctor`, targets };
}
