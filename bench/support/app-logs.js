// Lines as real programs write them. Each function renders one event of `workloads.js` as one record.

const AGENTS = [
  'Mozilla/5.0 (Windows NT 10.0; Win64; x64) AppleWebKit/537.36 (KHTML, like Gecko) Chrome/126.0.0.0 Safari/537.36',
  'Mozilla/5.0 (iPhone; CPU iPhone OS 17_5 like Mac OS X) AppleWebKit/605.1.15 (KHTML, like Gecko) Mobile/15E148',
  'Mozilla/5.0 (X11; Linux x86_64; rv:128.0) Gecko/20100101 Firefox/128.0',
  'okhttp/4.12.0',
  'curl/8.5.0',
];
const RESOURCES = ['products', 'carts', 'customers', 'invoices', 'reviews', 'sessions', 'shipments', 'coupons'];
const METHODS = ['GET', 'GET', 'GET', 'GET', 'POST', 'POST', 'PUT', 'DELETE'];
const STATUSES = [200, 200, 200, 200, 200, 200, 201, 204, 302, 304, 404];
const VERBS = ['Handled', 'Updated', 'Loaded', 'Validated', 'Published', 'Refreshed', 'Authorized', 'Queued'];
const COLUMNS = ['id', 'name', 'status', 'total', 'created_at', 'updated_at', 'customer_id', 'currency', 'quantity'];
const USER_COLUMNS = ['id', 'password', 'last_login', 'is_superuser', 'username', 'email', 'is_active', 'date_joined'];

const hex = ({ below }, length) => Array.from({ length }, () => below(16).toString(16)).join('');
const uuid = (random) => [8, 4, 4, 4, 12].map((length) => hex(random, length)).join('-');
const address = ({ below }) => `${11 + below(200)}.${below(256)}.${below(256)}.${below(256)}`;
const millis = ({ next }) => (next() ** 3 * 900).toFixed(1);
const sqlTime = (time) => time.toISOString().replace('T', ' ').slice(0, -1);
const repeat = (count, line) => Array.from({ length: count }, line);

function request({ level, token }, random) {
  const { below, pick } = random;
  const query = token ? `?token=${token}` : pick(['', '', `?page=${below(40)}&sort=${pick(COLUMNS)}`]);
  return {
    method: pick(METHODS),
    path: `/api/v1/${pick(RESOURCES)}/${below(1e5)}${query}`,
    status: level === 'ERROR' ? 500 : pick(STATUSES),
  };
}

/** One in eight reads the users' table, whose columns have the names of secrets. */
function select({ below, pick }, prefix = '') {
  const [table, columns] = below(8) ? [prefix + pick(RESOURCES), COLUMNS.slice(below(6))] : ['auth_user', USER_COLUMNS];
  const list = columns.map((column) => `"${table}"."${column}"`).join(', ');
  return `SELECT ${list} FROM "${table}" WHERE "${table}"."id" = ${below(1e5)} LIMIT 21`;
}

const statement = ({ token }, random, prefix) =>
  token ? `UPDATE accounts SET password='${token}' WHERE id = ${random.below(1e5)}` : select(random, prefix);

/** A message with several pairs, a path, a hex id and a quoted user agent. */
export function messageWithFields({ index, secret }, random) {
  const { below, pick } = random;
  const pairs = `userId=${below(1e6)} traceId=${hex(random, 16)} path=/api/v1/${pick(RESOURCES)}/${below(1e5)}`;
  return `${pick(VERBS)} order ${index} ${pairs} took=${below(900)}ms agent="${pick(AGENTS)}" ${secret}`.trimEnd();
}

export function commonLogTime(time) {
  const [, day, month, year, clock] = time.toUTCString().split(' ');
  return `[${day}/${month}/${year}:${clock} +0000]`;
}

export function gunicorn(event, random) {
  const { below, pick } = random;
  const { method, path, status } = request(event, random);
  const referrer = pick(['-', `https://shop.example.com/${pick(RESOURCES)}`]);
  const reply = `${status} ${below(30_000)} "${referrer}" "${pick(AGENTS)}"`;
  return `${address(random)} - - ${commonLogTime(event.time)} "${method} ${path} HTTP/1.1" ${reply}`;
}

export function pinoHttp(event, random) {
  const { below, pick } = random;
  const { method, path, status } = request(event, random);
  const headers = { host: 'shop.example.com', 'user-agent': pick(AGENTS), accept: '*/*', 'x-request-id': uuid(random) };
  // pino-http logs every header, and a signed-in client sends one of these.
  if (below(4) === 0)
    headers[pick(['authorization', 'cookie'])] = pick([`Bearer ${hex(random, 40)}`, `sid=${hex(random, 32)}`]);
  const replyHeaders = { 'content-type': 'application/json; charset=utf-8', etag: `W/"${hex(random, 20)}"` };
  return JSON.stringify({
    level: event.level === 'ERROR' ? 50 : 30,
    time: event.time.getTime(),
    pid: 19,
    hostname: 'shop-7d9c5b',
    req: {
      id: event.index,
      method,
      url: path,
      headers,
      remoteAddress: address(random),
      remotePort: 30_000 + below(30_000),
    },
    res: { statusCode: status, headers: { ...replyHeaders, 'content-length': String(below(9000)) } },
    responseTime: below(700),
    msg: event.level === 'ERROR' ? 'request errored' : 'request completed',
  });
}

/** Production's log, which tags each line with its request's id and has no header. */
export function rails(event, random) {
  const { below, pick } = random;
  const { method, path, status } = request(event, random);
  const resource = pick(RESOURCES);
  const started = `${sqlTime(event.time).slice(0, -4)} +0000`;
  const views = `Views: ${millis(random)}ms | ActiveRecord: ${millis(random)}ms | GC: 0.0ms`;
  const completed = (reply) => `Completed ${reply} in ${below(400)}ms (${views})`;
  const lines = [
    `Started ${method} "${path}" for ${address(random)} at ${started}`,
    `Processing by Api::${resource[0].toUpperCase()}${resource.slice(1)}Controller#show as HTML`,
    `Rendered layout layouts/application.html.erb (Duration: ${millis(random)}ms | GC: 0.0ms)`,
    completed('200 OK'),
  ];
  const line = status === 500 ? completed('500 Internal Server Error') : lines[event.index % lines.length];
  return `[${uuid(random)}] ${line}`;
}

/** With the logger of SQL at DEBUG. */
export function django(event, random) {
  const { below, pick } = random;
  const { method, path, status } = request(event, random);
  const header = (level, logger) => `${sqlTime(event.time).replace('.', ',')} ${level} django.${logger}`;
  if (event.level === 'ERROR') {
    const frame = () =>
      `  File "/app/shop/${pick(RESOURCES)}.py", line ${below(400)}, in get\n    return handler(request)`;
    const trace = ['Traceback (most recent call last):', ...repeat(4 + below(8), frame), "KeyError: 'currency'"];
    return [`${header('ERROR', 'request')} Internal Server Error: ${path}`, ...trace].join('\n');
  }
  if (below(4) === 0) return `${header('INFO', 'server')} "${method} ${path} HTTP/1.1" ${status} ${below(9000)}`;
  const query = `(0.00${below(10)}) ${statement(event, random, 'shop_')}; args=(${below(1e5)},); alias=default`;
  return `${header('DEBUG', 'db.backends')} ${query}`;
}

/** Short lines with no time and no level. */
export function nextjs(event, random) {
  const { below, pick } = random;
  const { method, path, status } = request(event, random);
  if (event.level === 'ERROR') {
    const frame = () => `    at async render (.next/server/app/${pick(RESOURCES)}/page.js:1:${below(9000)})`;
    return [" ⨯ TypeError: Cannot read properties of undefined (reading 'id')", ...repeat(2 + below(6), frame)].join(
      '\n',
    );
  }
  if (below(10) === 0) return ` ✓ Compiled /${pick(RESOURCES)}/[id] in ${below(900)}ms (${below(2000)} modules)`;
  return ` ${method} ${path} ${status} in ${below(900)}ms`;
}

export function postgres(event, random) {
  const { below, pick } = random;
  const prefix = `${sqlTime(event.time)} UTC [${2000 + below(40)}] shop@shop`;
  if (event.level === 'ERROR') {
    const table = pick(RESOURCES);
    return [
      `${prefix} ERROR:  duplicate key value violates unique constraint "${table}_pkey"`,
      `${prefix} DETAIL:  Key (id)=(${below(1e5)}) already exists.`,
      `${prefix} STATEMENT:  INSERT INTO ${table} (id, status) VALUES ($1, $2)`,
    ].join('\n');
  }
  const message = pick([
    `duration: ${millis(random)} ms  statement: ${statement(event, random)}`,
    `duration: ${millis(random)} ms  execute <unnamed>: ${statement(event, random)}`,
    `connection authorized: user=shop database=shop application_name=${pick(RESOURCES)}`,
    `disconnection: session time: 0:00:0${below(10)}.${100 + below(900)} user=shop database=shop host=${address(random)}`,
  ]);
  return `${prefix} LOG:  ${message}`;
}
