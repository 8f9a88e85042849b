package views

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"linktest/diagnose"
	"linktest/internal/base/units"
	"linktest/internal/facts/alike"
	"linktest/results"
)

var labelEscapes = strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`)

// WritePrometheus saves a file for node_exporter's textfile collector, with
// series per run and per host.
func WritePrometheus(path string, run *results.Run, r *diagnose.Result) error {
	var b strings.Builder
	gauge := func(name, help string) func(value float64, labels ...string) {
		fmt.Fprintf(&b, "# HELP linktest_%s %s\n# TYPE linktest_%[1]s gauge\n", name, help)
		return func(value float64, labels ...string) {
			if !math.IsNaN(value) {
				fmt.Fprintf(&b, "linktest_%s%s %v\n", name, labelSet(labels), value)
			}
		}
	}
	is := map[bool]float64{true: 1}

	series := gauge("verdict", "1 for the verdict of the run, 0 for the others.")
	for _, v := range []diagnose.Verdict{diagnose.Healthy, diagnose.Faulty, diagnose.Inconclusive} {
		series(is[v == r.Verdict], "verdict", string(v))
	}
	counts := map[diagnose.Severity]float64{}
	for _, f := range r.Findings {
		counts[f.Severity]++
	}
	series = gauge("findings", "Findings of the run, by severity.")
	for _, s := range []diagnose.Severity{diagnose.Fault, diagnose.Warning, diagnose.Note} {
		series(counts[s], "severity", string(s))
	}
	if !run.Started.IsZero() {
		gauge("run_start_timestamp_seconds", "When the run started.")(float64(run.Started.Unix()))
	}
	gauge("open_items", "What keeps the run from being healthy, besides faults.")(float64(len(r.Open)))
	series = gauge("node_untested", "1 for each node that was asked for and not measured.")
	for _, untested := range r.Untested {
		series(1, "node", untested.Node)
	}
	series = gauge("host_faulty", "1 if a fault names the host.")
	for _, h := range r.Hosts {
		series(is[h.Verdict == diagnose.Faulty], "host", h.Name)
	}
	series = gauge("host_healthy", "1 if the run shows the host to be healthy.")
	for _, h := range r.Hosts {
		series(is[h.Verdict == diagnose.Healthy], "host", h.Name)
	}
	series = gauge("host_slowdown_ratio", "The host's time with its best partners over the expected time.")
	for _, h := range r.Hosts {
		series(h.Slowdown, "host", h.Name)
	}
	for _, m := range speedMetrics(run, r) {
		series = gauge(m.name, m.help)
		for _, s := range m.readings {
			series(s.value, s.labels...)
		}
	}
	return save(path, []byte(b.String()))
}

// labelSet takes names and values in turn.
func labelSet(labels []string) string {
	var pairs []string
	for label := range slices.Chunk(labels, 2) {
		value := labelEscapes.Replace(strings.ToValidUTF8(label[1], "\ufffd"))
		pairs = append(pairs, label[0]+`="`+value+`"`)
	}
	if len(pairs) == 0 {
		return ""
	}
	return "{" + strings.Join(pairs, ",") + "}"
}

type metric struct {
	name, help string
	readings   []reading
}

type reading struct {
	value  float64
	labels []string
}

// speedMetrics has the bandwidth of each test's largest messages if they are large,
// and the time of its smallest if small.
func speedMetrics(run *results.Run, r *diagnose.Result) []metric {
	bandwidth := metric{name: "bandwidth_bytes_per_second", help: "Between good hosts, with the largest messages."}
	latency := metric{name: "latency_seconds", help: "Between good hosts, with the smallest messages."}
	hostBandwidth := metric{name: "host_" + bandwidth.name, help: "With its best partners, and the largest messages."}
	hostLatency := metric{name: "host_" + latency.name, help: "With its best partners, and the smallest messages."}
	smallest, largest := sizeRanges(run, r)
	for _, speeds := range r.Speeds {
		sweep := &run.Sweeps[speeds.Sweep]
		test, bytes := anySize(sweep), sweep.MessageBytes
		all, each, value := &latency, &hostLatency, func(seconds float64) float64 { return seconds }
		switch {
		case bytes >= units.BulkBytes && bytes == largest[test]:
			all, each, value = &bandwidth, &hostBandwidth, sweep.Bandwidth
		case bytes >= units.BulkBytes || bytes != smallest[test]:
			continue
		}
		labels := []string{"mode", test.Mode, "kernel", string(test.Kernel), "size", strconv.FormatInt(bytes, 10)}
		if variant := test.Variant(); variant != "" {
			labels = append(labels, "variant", variant)
		}
		all.readings = append(all.readings, reading{value(speeds.Good), labels})
		for _, port := range speeds.Ports {
			own := append([]string{"host", port.Host, "adapter", port.Adapter}, labels...)
			each.readings = append(each.readings, reading{value(port.Mean), own})
		}
	}
	metrics := []metric{bandwidth, latency, hostBandwidth, hostLatency}
	return slices.DeleteFunc(metrics, func(m metric) bool { return len(m.readings) == 0 })
}

func anySize(s *results.Sweep) alike.Test {
	test := alike.TestOf(s)
	test.Bytes = 0
	return test
}

func sizeRanges(run *results.Run, r *diagnose.Result) (smallest, largest map[alike.Test]int64) {
	smallest, largest = map[alike.Test]int64{}, map[alike.Test]int64{}
	// The largest messages come first.
	for _, speeds := range r.Speeds {
		sweep := &run.Sweeps[speeds.Sweep]
		test := anySize(sweep)
		smallest[test], largest[test] = sweep.MessageBytes, max(largest[test], sweep.MessageBytes)
	}
	return smallest, largest
}
