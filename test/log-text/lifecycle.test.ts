import { expect, test } from 'vitest';
import { readLifecycleLine } from '../../src/log-text/lifecycle.js';

test.each([
  ['INFO Started ShopApplication in 3.2 seconds', 'start'],
  ['{"level":30,"msg":"Server listening at http://0.0.0.0:3000"}', 'start'],
  ['time=2027-01-02T10:00:00Z level=INFO msg="listening on :8080"', 'start'],
  ['[INFO] Starting gunicorn 22.0.0', 'start'],
  ['2027-01-02 10:00:00 UTC [61] user=,db= LOG:  database system is ready to accept connections', 'start'],
  ['Commencing graceful shutdown. Waiting for active requests', 'stop'],
  ['2027-01-02 10:00:00 UTC [61] LOG:  received fast shutdown request', 'stop'],
  ['[System] [MY-010910] [Server] /usr/sbin/mysqld: Shutdown complete (mysqld 8.0.36)', 'stop'],
  ['{"level":30,"msg":"shutting down"}', 'stop'],
  ['LOG:  server process (PID 812) was terminated by signal 9: Killed', 'crash'],
  ['kernel: Out of memory: Killed process 812 (java)', 'oom-kill'],
  [
    'Jan  2 10:00:00 vm kernel: [8123.4] Memory cgroup out of memory: Killed process 812 (java) total-vm:1kB',
    'oom-kill',
  ],
  ['kern  :err   : [Sat Jan  2 20:00:00 2027] Out of memory: Killed process 812 (java)', 'oom-kill'],
  ['api.service: A process of this unit has been killed by the OOM killer.', 'oom-kill'],
  ['2027-01-02 20:00:00 UTC,,,1,,65a.1,7,,,,0,LOG,00000,"database system is shut down",,,"","postmaster"', 'stop'],
  ['INFO:     Shutting down', 'stop'],
  ['10:00:00 INFO shutting down', 'stop'],
  ['HTTP server is shutting down...', 'stop'],
  ['org.apache.catalina.startup.Catalina.start Server startup in [812] milliseconds', 'start'],
  [' * Running on http://0.0.0.0:5000', 'start'],
  ['org.postgresql.util.PSQLException: FATAL: the database system is shutting down', undefined],
  ['Kafka consumer for topic orders is shutting down', undefined],
  ['Worker 3 received SIGTERM, recycling after 1000 requests', undefined],
  ['Ticket 812 created: my pod was killed by the OOM killer', undefined],
  ['user 7 searched for kernel: Out of memory: Killed process 12 (java)', undefined],
  ['Started GET "/orders" for 10.0.0.1', undefined],
  ['Started job in 12 ms', undefined],
  ['Consumer is listening on topic orders', undefined],
  ["Shutting down ExecutorService 'mail'", undefined],
  ['LOG:  database system was shut down at 2027-01-02 10:00:00 UTC', undefined],
  ['first line\nStarted ShopApplication in 3.2 seconds', undefined],
  ['INFO c.s.Search : q="Out of memory: Killed process 812 (java)"', undefined],
  ['{"msg":"found 3 posts","title":"database system is shut down"}', undefined],
  ['"GET /help HTTP/1.1" 200 1 "-" "server listening on port 80"', undefined],
  ["LOG:  statement: select 'database system is shut down'", undefined],
])('%s marks %s', (line, kind) => {
  expect(readLifecycleLine(line)?.kind).toBe(kind);
});

test.each([
  ['Starting ShopApplication v1.4.2-SNAPSHOT using Java 17.0.15 with PID 7', '1.4.2-SNAPSHOT'],
  ['{"msg":"Server listening on port 3000","version":"2.0.1"}', '2.0.1'],
  ['LOG:  starting PostgreSQL 15.3 on x86_64', '15.3'],
  ['Starting ShopApplication using Java 17.0.15 with PID 7', undefined],
])('%s has the version %s', (line, version) => {
  expect(readLifecycleLine(line)).toMatchObject({ kind: 'start', version });
});
