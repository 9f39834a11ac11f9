import com.fasterxml.jackson.databind.JsonNode;
import java.io.File;
import java.nio.ByteBuffer;
import java.util.*;
import java.util.function.Supplier;
import org.apache.kafka.clients.consumer.ConsumerPartitionAssignor.*;
import org.apache.kafka.clients.consumer.internals.ConsumerProtocol;
import org.apache.kafka.common.*;
import org.apache.kafka.common.utils.Utils;

/** Times kafka-clients. The requests are described in requests.ts. */
public final class JavaDriver {
  record Member(String id, Optional<String> instanceId, byte[] metadata) {}

  /** The work that is timed, and how to read its last result as bytes. */
  record Job(Supplier<Object> timed, Supplier<Map<String, byte[]>> replies) {}

  static Job job;
  static volatile Object lastResult;

  public static void main(String[] args) throws Exception {
    Drivers.serve(request -> switch (request.get("command").asText()) {
      case "load" -> {
        lastResult = job = null;
        job = load(request);
        System.gc();
        yield null;
      }
      case "time" -> time(request.get("calls").asInt());
      case "save" -> {
        Drivers.JSON.writeValue(new File(request.get("path").asText()), job.replies.get());
        yield null;
      }
      default -> throw new IllegalArgumentException(request.toString());
    });
  }

  static double[] time(int calls) {
    var millis = new double[calls];
    for (int i = 0; i < calls; i++) {
      lastResult = null;
      long start = System.nanoTime();
      lastResult = job.timed.get();
      millis[i] = (System.nanoTime() - start) / 1e6;
    }
    return millis;
  }

  @SuppressWarnings("unchecked")
  static Job load(JsonNode request) throws Exception {
    var input = Drivers.JSON.readTree(new File(request.get("path").asText()));
    var assignor = Drivers.assignor(request.get("strategy").asText());
    var cluster = Drivers.cluster(input.get("topics"));
    var members = new ArrayList<Member>();
    for (var member : input.get("members")) {
      var instanceId = Drivers.optionalText(member.path("instanceId"));
      members.add(new Member(member.get("id").asText(), instanceId, member.get("metadata").binaryValue()));
    }

    if (request.get("encoded").asBoolean()) {
      return new Job(
          () -> {
            var result = assignor.assign(cluster, new GroupSubscription(decode(members)));
            var replies = new HashMap<String, byte[]>();
            result.groupAssignment().forEach((id, assignment) -> replies.put(id, encode(assignment)));
            return replies;
          },
          () -> (Map<String, byte[]>) lastResult);
    }
    var subscriptions = decode(members);
    var partitions = new HashMap<String, List<PartitionInfo>>();
    for (var topic : cluster.topics()) partitions.put(topic, cluster.partitionsForTopic(topic));
    return new Job(
        () -> assignor.assignPartitions(partitions, subscriptions),
        () -> {
          var replies = new HashMap<String, byte[]>();
          ((Map<String, List<TopicPartition>>) lastResult)
              .forEach((id, assigned) -> replies.put(id, encode(new Assignment(assigned))));
          return replies;
        });
  }

  static Map<String, Subscription> decode(List<Member> members) {
    var subscriptions = new HashMap<String, Subscription>();
    for (var member : members) {
      var subscription = ConsumerProtocol.deserializeSubscription(ByteBuffer.wrap(member.metadata));
      subscription.setGroupInstanceId(member.instanceId);
      subscriptions.put(member.id, subscription);
    }
    return subscriptions;
  }

  static byte[] encode(Assignment assignment) {
    return Utils.toArray(ConsumerProtocol.serializeAssignment(assignment));
  }
}
