// Keeps carts, and asks a carrier for quotes.

import { existsSync, readFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { pinoHttp } from 'pino-http';

const logRequest = pinoHttp();
const { carrierUrl } = JSON.parse(readFileSync('cart.json', 'utf8'));

createServer(async (request, response) => {
  logRequest(request, response);
  if (request.url.startsWith('/shipping')) await (await fetch(carrierUrl)).text();
  if (request.url !== '/health' && existsSync('faults/signing-key')) response.statusCode = 401;
  response.end('{}');
}).listen(8083, '127.0.0.1', () => logRequest.logger.info('Server listening on port 8083'));
