package loads

import (
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"linktest/results"
	"linktest/tests/harness"
)

const (
	cables    = 4
	cableRate = 20 // Mbit/s
	size      = "--size=256KiB"
)

// cablesUsed returns how many cables carried data from the first leaf during a measurement.
// Acknowledgements alone are a small share of what a full cable carries.
func (l lab) cablesUsed(measure func()) (used float64) {
	sent := func() (bytes [cables]int) {
		for spine := range bytes {
			bytes[spine], _ = strconv.Atoi(strings.TrimSpace(l.Routed("sent", "1", fmt.Sprint(spine+1))))
		}
		return bytes
	}
	before := sent()
	measure()
	rises := sent()
	for spine := range rises {
		rises[spine] -= before[spine]
	}
	for _, rise := range rises {
		if rise > slices.Max(rises[:])/4 {
			used++
		}
	}
	return used
}

// iperf returns the Mbit/s of eight streams from n01 to n03.
func (l lab) iperf() float64 {
	l.on(3, "iperf3 --server --one-off --daemon --bind 10.80.2.3; until ss -Hltn | grep -q :5201; do sleep 0.1; done")
	var report struct {
		End struct {
			Received struct {
				Rate float64 `json:"bits_per_second"`
			} `json:"sum_received"`
		}
	}
	text := l.Output("srun", "-w", "n01", "iperf3", "-c", "10.80.2.3", "-P", "8", "-t", "3", "--json")
	if err := json.Unmarshal([]byte(text), &report); err != nil {
		l.t.Fatal(err, text)
	}
	return report.End.Received.Rate / 1e6
}

// streams compares rates for each cable in use, since the hash gives eight streams all four only 62% of the time.
func streams(l lab) {
	harness.Need(l.t, "iperf3")
	for spine := 1; spine <= cables; spine++ {
		l.Routed("slow-cable", "1", fmt.Sprint(spine), fmt.Sprint(cableRate, "mbit"))
	}
	var ours, theirs, oursEach, theirsEach figure
	for seed := range *repeats {
		used := l.cablesUsed(func() {
			run := l.measure("n01,n03", "--interface=fab0", "--streams=8", size, "--max-cell-time=2s",
				fmt.Sprint("--seed=", seed))
			ours = append(ours, l.flows(run, 0)[0].rate)
			if paths := run.Sweeps[0].Paths; len(paths) > 0 {
				l.t.Errorf("one stream's path stands for all: %+v", paths)
			}
		})
		if used < 2 {
			l.t.Errorf("eight streams took %v cables", used)
		}
		oursEach = append(oursEach, ours[seed]/used)
		used = l.cablesUsed(func() { theirs = append(theirs, l.iperf()) })
		theirsEach = append(theirsEach, theirs[seed]/used)
	}
	l.t.Logf("Mbit/s in all: linktest %.1f, iperf3 %.1f", ours, theirs)
	l.within("Mbit/s for each cable, against iperf3", oursEach, theirsEach.median(), 0.10)
	l.within("Mbit/s for each cable, against its rate", oursEach, cableRate*jumboPayload, 0.10)
}

func incast(l lab) {
	const portRate = 40
	for number := 1; number <= l.nodes; number++ {
		l.Routed("slow-node", node(number), fmt.Sprint(portRate, "mbit"))
	}
	var totals figure
	for range *repeats {
		run := l.measure("n[01-04]", "--interface=fab0", "--pattern=incast", size)
		taken := make(figure, l.nodes)
		flows := l.flows(run, 0)
		for _, f := range flows {
			taken[f.To] += f.rate
		}
		totals = append(totals, taken...)
		l.wantFaults()
		if len(flows) != l.nodes*(l.nodes-1) {
			l.t.Errorf("%d flows", len(flows))
		}
		resent := func(r results.Rise) bool { return r.Counter == "tcp/retransmits" }
		if !slices.ContainsFunc(run.Sweeps[0].Rises, resent) {
			l.t.Errorf("the queues overflowed, but no count of resent packets rose: %+v", run.Sweeps[0].Rises)
		}
	}
	l.within("Mbit/s into a port", totals, portRate*jumboPayload, 0.05)
}

func ring(l lab) {
	const portRate, slowRate = 80, 20
	for number := 1; number <= l.nodes; number++ {
		l.Fault("slow-node", node(number), fmt.Sprint(portRate, "mbit"))
	}
	l.Fault("slow-pair", "n02", "n03", fmt.Sprint(slowRate, "mbit"))
	var slow, others figure
	for seed := range *repeats {
		// Without a shuffled ring, only retests can tell the hop from its ends.
		run := l.measure("n[01-04]", "--interface=data0", "--pattern=ring", "--size=64KiB", "--retests=3",
			fmt.Sprint("--rings=", seed%2), fmt.Sprint("--seed=", seed))
		l.wantFaults("pair:n02,n03")
		for _, f := range l.flows(run, 0) {
			if f.from == 1 && f.To == 2 {
				slow = append(slow, f.rate)
			} else {
				others = append(others, f.rate)
			}
		}
	}
	l.within("Mbit/s of the slow hop", slow, slowRate*standardPayload, 0.05)
	l.within("Mbit/s of the other hops", others, portRate*standardPayload, 0.10)
}

// rails gives each host two ports on its one link. That of n02 carries only as much as one port, as a narrow bus would.
func rails(l lab) {
	const portRate, narrow = 30, 1
	if *repeats == 1 {
		l.t.Skip("takes long; `make test-loads` runs it")
	}
	l.onAll(fmt.Sprintf(`for r in 1 2; do
		ip link add rail$r link data0 up type macvlan mode bridge
		ip addr add 10.9$r.0.$N/24 dev rail$r
		tc qdisc add dev rail$r root tbf rate %dmbit burst 64k latency 20ms
	done`, portRate))
	defer l.onAll("ip link del rail1; ip link del rail2")
	l.Fault("slow-node", node(narrow+1), fmt.Sprint(portRate, "mbit"))
	var alone, together, throughNarrow figure
	for range *repeats {
		run := l.measure("n[01-04]", "--mode=ucp", "--device=rail1,rail2", "--rails-together", "-s64KiB", "-n1", "-w0",
			"--load-time=500ms")
		l.wantFaults("together:n02")
		for index, sweep := range run.Sweeps {
			for _, f := range l.flows(run, index) {
				switch {
				case sweep.Pattern != results.Rails:
				case sweep.Beside == "":
					alone = append(alone, f.rate)
				case f.from == narrow || f.To == narrow:
					throughNarrow = append(throughNarrow, f.rate)
				default:
					together = append(together, f.rate)
				}
			}
		}
	}
	l.within("Mbit/s of a rail alone", alone, portRate*standardPayload, 0.15)
	l.within("Mbit/s beside the other rail", together, portRate*standardPayload, 0.15)
	l.within("the same on the narrow host", throughNarrow, portRate*standardPayload/2, 0.25)
}
