export const START = Date.UTC(2027, 0, 2, 9);
export const MINUTE = 60_000;

export function accessLine(path: string, status = 200, ms?: number, method = 'GET') {
  const duration = ms === undefined ? '' : ` ${(ms / 1000).toFixed(3)}`;
  return `10.0.0.1 - - [02/Jan/2027:09:00:00 +0000] "${method} ${path} HTTP/1.1" ${status} 12 "-" "curl/8"${duration}`;
}

export function lockWait(pid: number, holder = 77) {
  const prefix = `2027-01-02 09:00:00.000 UTC [${pid}] shop@shop`;
  return `${prefix} LOG:  process ${pid} still waiting for ShareLock on transaction 740 after 1000.071 ms
${prefix} DETAIL:  Process holding the lock: ${holder}. Wait queue: ${pid}.
${prefix} CONTEXT:  while updating tuple (0,1) in relation "stock"
${prefix} STATEMENT:  UPDATE stock SET n = n - 1
\tWHERE id = ${pid}`;
}

export function lockAcquired(pid: number, ms: number) {
  return lockWait(pid)
    .replace('still waiting for', 'acquired')
    .replace('1000.071', `${ms}`)
    .replace(/.*DETAIL.*\n/, '');
}

export function slowStatement(sql: string, ms: number) {
  return `2027-01-02 09:00:00.000 UTC [9] shop@shop LOG:  duration: ${ms} ms  statement: ${sql}`;
}
