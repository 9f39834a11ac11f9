import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import java.io.*;
import java.nio.charset.StandardCharsets;
import java.util.*;
import org.apache.kafka.clients.consumer.*;
import org.apache.kafka.clients.consumer.internals.AbstractPartitionAssignor;
import org.apache.kafka.common.*;

/** What the oracle and the benchmark share: a line of JSON in and out, and Kafka's view of it. */
final class Drivers {
  static final ObjectMapper JSON = new ObjectMapper();

  interface Handler {
    Object answer(JsonNode request) throws Exception;
  }

  static void serve(Handler handler) throws Exception {
    silenceMissingLoggerNotice();
    var input = new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8));
    for (String line; (line = input.readLine()) != null; ) {
      System.out.write(JSON.writeValueAsBytes(handler.answer(JSON.readTree(line))));
      System.out.println();
    }
  }

  static AbstractPartitionAssignor assignor(String name) {
    return switch (name) {
      case "range" -> new RangeAssignor();
      case "roundrobin" -> new RoundRobinAssignor();
      case "sticky" -> new StickyAssignor();
      case "cooperative-sticky" -> new CooperativeStickyAssignor();
      default -> throw new IllegalArgumentException(name);
    };
  }

  /** A cluster of these topics, with one broker in each rack. */
  static Cluster cluster(JsonNode topics) {
    var brokers = new HashMap<String, Node>();
    var partitions = new ArrayList<PartitionInfo>();
    for (var topic : topics) {
      var name = topic.get("name").asText();
      for (int partition = 0; partition < topic.get("partitions").asInt(); partition++) {
        var replicas = new ArrayList<Node>();
        for (var rack : topic.path("racks").path(partition)) {
          replicas.add(
              brokers.computeIfAbsent(rack.asText(), r -> new Node(brokers.size(), "broker", 0, r)));
        }
        var nodes = replicas.toArray(Node[]::new);
        partitions.add(new PartitionInfo(name, partition, null, nodes, nodes));
      }
    }
    return new Cluster("cluster", brokers.values(), partitions, Set.of(), Set.of());
  }

  static Optional<String> optionalText(JsonNode value) {
    return Optional.ofNullable(value.textValue());
  }

  private static void silenceMissingLoggerNotice() {
    var errors = System.err;
    System.setErr(new PrintStream(OutputStream.nullOutputStream()));
    org.slf4j.LoggerFactory.getILoggerFactory();
    System.setErr(errors);
  }
}
