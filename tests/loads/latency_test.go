package loads

import (
	"fmt"
	"regexp"
	"strconv"
	"testing"

	"linktest/tests/harness"
)

const millisecond = 1e-3

// latencyUnderLoad has probes and load share the one cable between the leaves. The load keeps its
// queue between half full and full in one direction, which a round trip of two messages passes once.
func latencyUnderLoad(l lab) {
	const rate, burstBytes = 40, 16 << 10
	queues := []float64{20}
	if *repeats > 1 {
		queues = append(queues, 60)
	}
	for _, queue := range queues {
		l.Routed("slow-cable", "1", "1", fmt.Sprint(rate, "mbit"), fmt.Sprint(queue, "ms"))
		var alone, mean, tail figure
		for range *repeats {
			run := l.measure("n[01-04]", "--interface=fab0", "--latency-under-load=incast", "-s8", "--streams=4")
			l.wantFaults()
			for _, f := range l.flows(run, 1) {
				alone = append(alone, f.Quantile(0.5)/millisecond)
			}
			for _, f := range l.flows(run, 2) {
				mean, tail = append(mean, f.Mean/millisecond), append(tail, f.Quantile(0.99)/millisecond)
			}
		}
		full := queue + burstBytes/(rate*mbit)/millisecond
		l.t.Logf("ms without load: %.3g", alone.median())
		if alone.median() > full/4 {
			l.t.Error("the queue shows without a load")
		}
		l.within(fmt.Sprintf("mean ms behind a queue of %v ms, against 3/8 of it", queue), mean, 0.75*full/2, 0.33)
		if *repeats > 1 { // beside other tests, their work decides the slowest trips
			l.within("their 99th percentile, against half of it", tail, full/2, 0.33)
		}
	}
}

// TestTails sends small messages through a link so thin that each round trip takes a packet's time on it.
// About every 25th also waits for a large packet of another program.
// It is not parallel: a few trips that wait for a core would be the tail.
func TestTails(t *testing.T) {
	harness.Need(t, "sockperf")
	l := lab{harness.NewCluster(t, 2), t, 2}
	const (
		leastRepeats = 3 // so that the median outvotes one disturbed run
		rate         = 0.1 * mbit
		small        = (16 + 66) / rate / millisecond // with the headers
		large        = (1000 + 42) / rate / millisecond
		crossTraffic = `(while [ -e cross ]; do printf %1000s >/dev/udp/10.78.0.2/9; sleep 0.25; done) >/dev/null 2>&1 &`
	)
	l.Write("cross", "")
	l.on(1, "tc qdisc add dev data0 root tbf rate 100kbit burst 1100 limit 100k; bash -c '"+crossTraffic+"'")
	defer l.on(1, "rm cross; tc qdisc del dev data0 root")
	l.on(2, "sockperf server --tcp -i 10.78.0.2 >/dev/null 2>&1 & until ss -Hltn | grep -q :11111; do sleep 0.1; done")
	ours, theirs := map[float64]figure{}, map[float64]figure{}
	shares := []float64{50, 99, 99.9}
	for range max(*repeats, leastRepeats) {
		run := l.measure("n01,n02", "--interface=data0", "--tails", "-s", "16", "-n", "300")
		report := l.Output("srun", "-wn01", "sockperf", "ping-pong", "--tcp", "-i10.78.0.2", "-m16", "-t3")
		for _, share := range shares {
			ours[share] = append(ours[share], l.flows(run, 0)[0].Quantile(share/100)/millisecond)
			match := regexp.MustCompile(fmt.Sprintf(`percentile %.3f = +([0-9.]+)`, share)).FindStringSubmatch(report)
			if match == nil {
				l.t.Fatal(report)
			}
			microseconds, _ := strconv.ParseFloat(match[1], 64)
			theirs[share] = append(theirs[share], microseconds/1000)
		}
	}
	l.within("median ms, against sockperf", ours[50], theirs[50].median(), 0.15)
	l.within("median ms, against the link", ours[50], small/2, 0.15)
	l.within("99th percentile, against sockperf", ours[99], theirs[99].median(), 0.25)
	l.within("99th percentile, against the link", ours[99], (small+large)/2, 0.25)
	// It is the slowest trip of so few, which the machine's other work decides.
	l.t.Logf("99.9th percentile: %.4g, sockperf %.4g", ours[99.9].median(), theirs[99.9].median())
}
