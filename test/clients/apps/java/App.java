import com.sun.net.httpserver.HttpExchange;
import com.sun.net.httpserver.HttpServer;
import io.github.resilience4j.retry.Retry;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.time.Duration;
import java.util.concurrent.Executors;

/** A service that calls with the JDK's client, under resilience4j's default retry. */
public class App {
  static final HttpClient CLIENT = HttpClient.newBuilder().version(HttpClient.Version.HTTP_1_1).build();
  static final Retry RETRY = Retry.ofDefaults("next");

  static void handle(HttpExchange exchange) throws IOException {
    var headers = exchange.getRequestHeaders();
    var body = HttpRequest.BodyPublishers.ofByteArray(exchange.getRequestBody().readAllBytes());
    var call = HttpRequest.newBuilder(URI.create("http://" + headers.getFirst("app-next") + exchange.getRequestURI()))
        .timeout(Duration.ofSeconds(Long.parseLong(headers.getFirst("app-timeout"))));
    if (exchange.getRequestMethod().equals("POST")) call.POST(body);
    try {
      RETRY.executeCallable(() -> {
        int status = CLIENT.send(call.build(), HttpResponse.BodyHandlers.discarding()).statusCode();
        if (status != 200) throw new IOException("status " + status);
        return status;
      });
      exchange.sendResponseHeaders(200, -1);
    } catch (Exception error) {
      byte[] text = error.toString().getBytes();
      exchange.sendResponseHeaders(503, text.length);
      exchange.getResponseBody().write(text);
    } finally {
      exchange.close();
    }
  }

  public static void main(String[] arguments) throws IOException {
    var server = HttpServer.create(new InetSocketAddress("127.0.0.1", 0), 1000);
    server.createContext("/", App::handle);
    server.setExecutor(Executors.newCachedThreadPool());
    server.start();
    System.out.println("port " + server.getAddress().getPort());
  }
}
