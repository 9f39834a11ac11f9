import com.fasterxml.jackson.databind.JsonNode;
import java.nio.ByteBuffer;
import java.util.*;
import org.apache.kafka.clients.consumer.*;
import org.apache.kafka.clients.consumer.ConsumerPartitionAssignor.*;
import org.apache.kafka.clients.consumer.internals.*;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.protocol.types.SchemaException;
import org.apache.kafka.common.utils.Utils;

/** Answers what kafka-clients does with a value or with bytes. Bytes travel as hex. */
public final class Oracle {
  public static void main(String[] args) throws Exception {
    Drivers.serve(request -> {
      var input = request.path("input");
      var strategy = request.path("strategy").asText();
      var version = request.path("version").shortValue();
      var bytes = bytes(request.path("hex"));
      try {
        return switch (request.get("command").asText()) {
          case "assign" -> assign(strategy, input);
          case "write subscription" -> hex(ConsumerProtocol.serializeSubscription(
              subscription(input, bytes(input.path("userData")), flatten(input.path("owned"))), version));
          case "write assignment" -> hex(ConsumerProtocol.serializeAssignment(
              new Assignment(flatten(input.get("partitions")), bytes(input.path("userData"))), version));
          case "read subscription" -> describe(ConsumerProtocol.deserializeSubscription(bytes));
          case "read assignment" -> describe(ConsumerProtocol.deserializeAssignment(bytes));
          case "join" -> hex(ConsumerProtocol.serializeSubscription(join(strategy, input)));
          case "read claims" -> claims(strategy, ConsumerProtocol.deserializeSubscription(bytes));
          default -> throw new IllegalArgumentException(request.toString());
        };
      } catch (SchemaException refused) {
        return null;
      }
    });
  }

  static Object assign(String strategy, JsonNode group) {
    var subscriptions = new HashMap<String, Subscription>();
    for (var member : group.get("members")) {
      var subscription = subscription(member, null, List.of());
      subscription.setGroupInstanceId(Drivers.optionalText(member.path("instanceId")));
      subscriptions.put(member.get("id").asText(), subscription);
    }
    var result = Drivers.assignor(strategy)
        .assign(Drivers.cluster(group.get("topics")), new GroupSubscription(subscriptions));
    var entries = new ArrayList<Object>();
    result.groupAssignment().forEach((id, own) -> entries.add(List.of(id, runs(own.partitions()))));
    return entries;
  }

  /** What ConsumerCoordinator sends after a sync. An eager member has revoked everything by then. */
  @SuppressWarnings("removal")
  static Subscription join(String strategy, JsonNode state) {
    var assignor = Drivers.assignor(strategy);
    var owned = flatten(state.path("owned"));
    if (state.has("owned")) {
      var group = new ConsumerGroupMetadata("g", state.get("generation").asInt(), "m", Optional.empty());
      assignor.onAssignment(new Assignment(owned), group);
    }
    var keepsReading = assignor.supportedProtocols().contains(RebalanceProtocol.COOPERATIVE);
    var userData = assignor.subscriptionUserData(new HashSet<>(topics(state)));
    return subscription(state, userData, keepsReading ? owned : List.of());
  }

  static Object claims(String strategy, Subscription subscription) throws Exception {
    var read = AbstractStickyAssignor.class.getDeclaredMethod("memberData", Subscription.class);
    read.setAccessible(true);
    var data = (AbstractStickyAssignor.MemberData) read.invoke(Drivers.assignor(strategy), subscription);
    return fields("owned", runs(data.partitions), "generation", data.generation.orElse(-1));
  }

  static Subscription subscription(JsonNode input, ByteBuffer userData, List<TopicPartition> owned) {
    var rack = Drivers.optionalText(input.path("rack"));
    return new Subscription(topics(input), userData, owned, input.path("generation").asInt(-1), rack);
  }

  static Object describe(Subscription value) {
    return fields(
        "topics", value.topics(),
        "userData", hex(value.userData()),
        "owned", runs(value.ownedPartitions()),
        "generation", value.generationId().orElse(-1),
        "rack", value.rackId().orElse(null));
  }

  static Object describe(Assignment value) {
    return fields("partitions", runs(value.partitions()), "userData", hex(value.userData()));
  }

  static List<String> topics(JsonNode input) {
    var topics = new ArrayList<String>();
    for (var topic : input.get("topics")) topics.add(topic.asText());
    return topics;
  }

  static List<TopicPartition> flatten(JsonNode entries) {
    var flat = new ArrayList<TopicPartition>();
    for (var entry : entries) {
      for (var partition : entry.get("partitions")) {
        flat.add(new TopicPartition(entry.get("topic").asText(), partition.asInt()));
      }
    }
    return flat;
  }

  /** An entry for each unbroken run of one topic, so that the order is kept. */
  static List<Object> runs(List<TopicPartition> flat) {
    var entries = new ArrayList<Object>();
    List<Integer> partitions = null;
    for (int i = 0; i < flat.size(); i++) {
      var topic = flat.get(i).topic();
      if (i == 0 || !topic.equals(flat.get(i - 1).topic())) {
        entries.add(fields("topic", topic, "partitions", partitions = new ArrayList<>()));
      }
      partitions.add(flat.get(i).partition());
    }
    return entries;
  }

  static Map<Object, Object> fields(Object... namesAndValues) {
    var fields = new LinkedHashMap<Object, Object>();
    for (int i = 0; i < namesAndValues.length; i += 2) fields.put(namesAndValues[i], namesAndValues[i + 1]);
    return fields;
  }

  static ByteBuffer bytes(JsonNode hex) {
    return hex.isTextual() ? ByteBuffer.wrap(HexFormat.of().parseHex(hex.asText())) : null;
  }

  static String hex(ByteBuffer bytes) {
    return bytes == null ? null : HexFormat.of().formatHex(Utils.toArray(bytes));
  }
}
