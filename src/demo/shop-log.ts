// What the sample shop writes, in Spring Boot's default layout.

function record(at: number, level: string, thread: string, logger: string, message: string): string {
  const columns = `[${thread.slice(-15).padStart(15)}] ${logger.padEnd(40)}`;
  return `${new Date(at).toISOString()} ${level.padStart(5)} 1 --- [shop] ${columns} : ${message}\n`;
}

const between = (low: number, high: number): number => low + Math.floor(Math.random() * (high - low));
const requestThread = (): string => `http-nio-8080-exec-${between(1, 10)}`;
const frames = (...names: string[]): string => names.map((name) => `\n\tat ${name}`).join('');

const SERVLET_FRAMES = frames(
  'org.springframework.web.servlet.FrameworkServlet.processRequest(FrameworkServlet.java:1022)',
  'org.springframework.web.servlet.FrameworkServlet.doPost(FrameworkServlet.java:914)',
  'jakarta.servlet.http.HttpServlet.service(HttpServlet.java:590)',
  'org.apache.catalina.core.StandardWrapperValve.invoke(StandardWrapperValve.java:167)',
  'java.base/java.lang.Thread.run(Thread.java:1583)',
);

export function startup(at: number): string {
  return record(at, 'INFO', 'main', 'com.example.shop.ShopApplication', 'Started ShopApplication in 4.212 seconds');
}

function request(at: number, target: string, status: number, ms: number): string {
  return record(at, 'INFO', requestThread(), 'c.e.shop.web.RequestLog', `${target} -> ${status} in ${ms} ms`);
}

/** An ordinary request, or now and then a harmless warning that a diagnosis must not mistake for the incident. */
export function traffic(at: number, sequence: number): string {
  const thread = requestThread();
  if (sequence % 25 === 0) {
    return record(
      at,
      'WARN',
      thread,
      'c.e.shop.catalog.ThumbnailCache',
      `No thumbnail for product ${between(100, 999)}, using the placeholder`,
    );
  }
  if (sequence % 3 === 0) return request(at, 'POST /checkout', 200, between(40, 120));
  return request(at, sequence % 3 === 1 ? 'GET /products' : `GET /products/${between(100, 999)}`, 200, between(4, 30));
}

/** A request that is slow because it waited for a database connection. */
export function slowProductList(at: number): string {
  return request(at, 'GET /products', 200, between(2200, 2900));
}

/** The password shows that masking is on. */
export function slowDatabase(at: number): string {
  const url = 'jdbc:postgresql://db:5432/shop?user=shop&password=correct-horse';
  return record(
    at,
    'WARN',
    requestThread(),
    'c.e.shop.report.SalesReport',
    `Slow query has held a connection to ${url} for ${between(20, 90)} s`,
  );
}

export function failedCheckout(at: number): string {
  const trace =
    'org.springframework.transaction.CannotCreateTransactionException: Could not open JDBC Connection for transaction' +
    frames(
      'org.springframework.jdbc.datasource.DataSourceTransactionManager.doBegin(DataSourceTransactionManager.java:313)',
      'com.example.shop.order.CheckoutService.placeOrder(CheckoutService.java:58)',
      'com.example.shop.order.OrderController.checkout(OrderController.java:41)',
    ) +
    SERVLET_FRAMES +
    '\nCaused by: java.sql.SQLTransientConnectionException: HikariPool-1 - Connection is not available, request timed out' +
    ` after ${between(3000, 3010)}ms (total=10, active=10, idle=0, waiting=${between(12, 40)})` +
    frames(
      'com.zaxxer.hikari.pool.HikariPool.createTimeoutException(HikariPool.java:686)',
      'com.zaxxer.hikari.pool.HikariPool.getConnection(HikariPool.java:179)',
    ) +
    '\n\t... 8 common frames omitted';
  const message = `Checkout failed for cart ${between(10_000, 99_999)}\n\n${trace}`;
  return (
    record(at, 'ERROR', requestThread(), 'c.e.shop.web.ErrorHandler', message) +
    request(at, 'POST /checkout', 500, between(3010, 3030))
  );
}

export function outOfMemory(at: number): string {
  const trace = `java.lang.OutOfMemoryError: Java heap space${frames(
    'java.base/java.util.Arrays.copyOf(Arrays.java:3513)',
    'java.base/java.util.ArrayList.grow(ArrayList.java:237)',
    'com.example.shop.report.OrderExport.loadAllOrders(OrderExport.java:73)',
    'com.example.shop.report.OrderExport.run(OrderExport.java:35)',
  )}`;
  return record(at, 'ERROR', 'scheduling-1', 'c.e.shop.report.OrderExport', `Nightly export failed\n\n${trace}`);
}

/** A calm stretch that ends at `until`, which gives the diagnosis a baseline. */
export function calmHistory(until: number, minutes: number): string {
  const seconds = minutes * 60;
  const start = until - seconds * 1000;
  return (
    startup(start) + Array.from({ length: seconds }, (_, second) => traffic(start + second * 1000, second)).join('')
  );
}

export const SLOWDOWN_MS = 20_000;

/** Slow requests for `SLOWDOWN_MS` before `until`. A slowdown must last a while before it is detected. */
export function slowdown(until: number): string {
  return Array.from({ length: SLOWDOWN_MS / 500 }, (_, index) =>
    slowProductList(until - SLOWDOWN_MS + index * 500),
  ).join('');
}
