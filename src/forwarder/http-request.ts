import type { IncomingMessage } from 'node:http';
import type { RequestOptions } from 'node:https';

/** Not imported: that reads every export, which loads TLS and, from Node 22 on, a WebSocket client. */
export function httpModuleFor({ protocol }: URL): typeof import('node:http') | typeof import('node:https') {
  return protocol === 'https:' ? process.getBuiltinModule('node:https') : process.getBuiltinModule('node:http');
}

/** Resolves once the reply begins. The user and password of `url` are not sent. */
export function httpRequest(url: URL, options: RequestOptions, body?: Buffer | string): Promise<IncomingMessage> {
  return new Promise((resolve, reject) => {
    const request = httpModuleFor(url).request(url.origin, { path: url.pathname + url.search, ...options });
    request.on('response', (response) => {
      // A server may refuse a body before it has all been sent. The rest would only hold up the link.
      response.on('end', () => request.writableFinished || request.destroy());
      resolve(response);
    });
    // Node closes the connection with no error when the reply is 101 Switching Protocols.
    request.on('close', () => reject(Object.assign(new Error('closed with no reply'), { code: 'ECONNRESET' })));
    request.on('error', reject).end(body);
  });
}
