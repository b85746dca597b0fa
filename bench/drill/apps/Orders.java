import com.sun.net.httpserver.HttpExchange;
import com.sun.net.httpserver.HttpServer;
import com.zaxxer.hikari.HikariDataSource;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.nio.file.Files;
import java.nio.file.Path;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Executors;
import java.util.concurrent.ThreadLocalRandom;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Takes orders. A file in the folder `faults` switches on the bug that it names. */
public class Orders {
  static final Logger log = LoggerFactory.getLogger("shop.orders.Orders");
  static final HikariDataSource pool = new HikariDataSource();
  static final List<Object> kept = new ArrayList<>();
  static String version;

  public static void main(String[] args) throws Exception {
    long began = System.currentTimeMillis();
    version = args[0];
    log.info("Starting Orders v{} using Java {}", version, System.getProperty("java.version"));
    pool.setJdbcUrl("jdbc:postgresql://127.0.0.1:5432/shop?user=shop&ApplicationName=orders");
    pool.setMaximumPoolSize(8);
    pool.setConnectionTimeout(3000);
    pool.getConnection().close();
    HttpServer server = HttpServer.create(new InetSocketAddress("127.0.0.1", 8081), 0);
    server.setExecutor(Executors.newFixedThreadPool(40));
    server.createContext("/", Orders::handle);
    server.start();
    Runtime.getRuntime().addShutdownHook(new Thread(() -> log.info("Commencing graceful shutdown")));
    log.info("Started Orders in {} seconds", (System.currentTimeMillis() - began) / 1000.0);
  }

  static void handle(HttpExchange exchange) throws IOException {
    long began = System.currentTimeMillis();
    String path = exchange.getRequestURI().getPath();
    int status = 200;
    try {
      if (path.equals("/health")) run("select 1");
      else if (path.equals("/checkout")) checkout();
      else showOrder();
    } catch (Exception error) {
      log.error("Could not answer {}", path, error);
      status = path.equals("/health") ? 503 : 500;
    }
    log.info("{} {} -> {} in {} ms", exchange.getRequestMethod(), path, status, System.currentTimeMillis() - began);
    exchange.sendResponseHeaders(status, -1);
    exchange.close();
  }

  static void checkout() throws SQLException {
    if (hasFault("connection-leak")) kept.add(pool.getConnection());
    run("update stock set quantity = quantity - 1 where id = " + ThreadLocalRandom.current().nextInt(1, 3));
  }

  static void showOrder() throws SQLException {
    if (hasFault("memory-leak")) kept.add(new byte[12 << 20]);
    run("select id, quantity from stock where id = 1");
    String coupon = version.equals("1.5.0") ? null : "";
    coupon.trim();
  }

  static void run(String sql) throws SQLException {
    try (Connection connection = pool.getConnection()) {
      connection.createStatement().execute(sql);
    }
  }

  static boolean hasFault(String name) {
    return Files.exists(Path.of("faults", name));
  }
}
