// Times franz-go's public balancers. The requests are described in requests.ts.
package main

import (
	"bufio"
	"encoding/json"
	"flag"
	"log"
	"os"
	"reflect"
	"runtime"
	"sort"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

type request struct {
	Command, Path, Strategy string
	Calls                   int
}

type input struct {
	Topics []struct {
		Name       string
		Partitions int32
		Racks      [][]string
	}
	Members []struct {
		ID         string
		InstanceID *string
		Metadata   []byte
	}
}

var balancers = map[string]kgo.GroupBalancer{
	"range":              kgo.RangeBalancer(),
	"roundrobin":         kgo.RoundRobinBalancer(),
	"sticky":             kgo.StickyBalancer(),
	"cooperative-sticky": kgo.CooperativeStickyBalancer(),
}

var useRacks = flag.Bool("racks", false, "balance by rack, as the BalanceRacks option does")

func main() {
	flag.Parse()
	var balance func() kgo.IntoSyncAssignment
	var plan kgo.IntoSyncAssignment
	for lines := bufio.NewScanner(os.Stdin); lines.Scan(); {
		var r request
		check(json.Unmarshal(lines.Bytes(), &r))
		var millis []float64
		switch r.Command {
		case "load":
			balance, plan = load(r), nil
			runtime.GC()
		case "time":
			for range r.Calls {
				plan = nil
				start := time.Now()
				plan = balance()
				millis = append(millis, time.Since(start).Seconds()*1000)
			}
		case "save":
			save(r.Path, plan)
		}
		check(json.NewEncoder(os.Stdout).Encode(millis))
	}
}

func load(r request) func() kgo.IntoSyncAssignment {
	var in input
	check(json.Unmarshal(must(os.ReadFile(r.Path)), &in))

	var members []kmsg.JoinGroupResponseMember
	for _, m := range in.Members {
		members = append(members, kmsg.JoinGroupResponseMember{
			MemberID: m.ID, InstanceID: m.InstanceID, ProtocolMetadata: m.Metadata,
		})
	}
	// The client sorts members before it hands them to a balancer.
	sort.Slice(members, func(i, j int) bool { return members[i].MemberID < members[j].MemberID })
	parsed, _, err := balancers[r.Strategy].MemberBalancer(members)
	check(err)
	balancer := parsed.(*kgo.ConsumerBalancer)

	counts := map[string]int32{}
	leaderRacks := map[string][]string{}
	for _, topic := range in.Topics {
		counts[topic.Name] = topic.Partitions
		for _, replicas := range topic.Racks {
			// franz-go looks only at the leader, which is the first replica if there is one.
			leaderRacks[topic.Name] = append(leaderRacks[topic.Name], append(replicas, "")[0])
		}
	}
	if *useRacks {
		setPrivate(balancer, "partitionRacks", leaderRacks)
		setPrivate(balancer, "balanceRacks", true)
	}
	return func() kgo.IntoSyncAssignment { return must(balancer.BalanceOrError(counts)) }
}

// Only a client connected to brokers fills in racks, so this stands in for one.
func setPrivate(balancer *kgo.ConsumerBalancer, name string, value any) {
	field := reflect.ValueOf(balancer).Elem().FieldByName(name)
	reflect.NewAt(field.Type(), field.Addr().UnsafePointer()).Elem().Set(reflect.ValueOf(value))
}

func save(path string, plan kgo.IntoSyncAssignment) {
	replies := map[string][]byte{}
	for _, reply := range plan.IntoSyncAssignment() {
		replies[reply.MemberID] = reply.MemberAssignment
	}
	check(os.WriteFile(path, must(json.Marshal(replies)), 0o644))
}

func must[T any](value T, err error) T {
	check(err)
	return value
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
