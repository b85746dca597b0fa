// Stands for `undici` in the bundle. Its index also loads fetch, WebSocket, caches and mocks, which the daemon never uses.
require('undici/lib/dispatcher/dispatcher.js').prototype.request = require('undici/lib/api/api-request.js');

exports.Agent = require('undici/lib/dispatcher/agent.js');
exports.Client = require('undici/lib/dispatcher/client.js');
exports.EnvHttpProxyAgent = require('undici/lib/dispatcher/env-http-proxy-agent.js');
