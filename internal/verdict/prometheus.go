package verdict

import (
	"fmt"
	"math"
	"strings"

	"linktest/diagnose"
	"linktest/results"
)

var labelEscapes = strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`)

// WritePrometheus saves a file for node_exporter's textfile collector, with
// series per run and per host.
func WritePrometheus(path string, run *results.Run, r *diagnose.Result) error {
	var b strings.Builder
	gauge := func(name, help string) func(label, of string, value float64) {
		fmt.Fprintf(&b, "# HELP linktest_%s %s\n# TYPE linktest_%[1]s gauge\n", name, help)
		return func(label, of string, value float64) {
			if label != "" {
				label = fmt.Sprintf(`{%s="%s"}`, label, labelEscapes.Replace(strings.ToValidUTF8(of, "\ufffd")))
			}
			if !math.IsNaN(value) {
				fmt.Fprintf(&b, "linktest_%s%s %v\n", name, label, value)
			}
		}
	}
	is := map[bool]float64{true: 1}

	series := gauge("verdict", "1 for the verdict of the run, 0 for the others.")
	for _, v := range []diagnose.Verdict{diagnose.Healthy, diagnose.Faulty, diagnose.Inconclusive} {
		series("verdict", string(v), is[v == r.Verdict])
	}
	counts := map[diagnose.Severity]float64{}
	for _, f := range r.Findings {
		counts[f.Severity]++
	}
	series = gauge("findings", "Findings of the run, by severity.")
	for _, s := range []diagnose.Severity{diagnose.Fault, diagnose.Warning, diagnose.Note} {
		series("severity", string(s), counts[s])
	}
	if !run.Started.IsZero() {
		gauge("run_start_timestamp_seconds", "When the run started.")("", "", float64(run.Started.Unix()))
	}
	series = gauge("host_faulty", "1 if a fault names the host.")
	for _, h := range r.Hosts {
		series("host", h.Name, is[h.Verdict == diagnose.Faulty])
	}
	series = gauge("host_healthy", "1 if the run shows the host to be healthy.")
	for _, h := range r.Hosts {
		series("host", h.Name, is[h.Verdict == diagnose.Healthy])
	}
	series = gauge("host_slowdown_ratio", "The host's time with its best partners over the expected time.")
	for _, h := range r.Hosts {
		series("host", h.Name, h.Slowdown)
	}
	return save(path, []byte(b.String()))
}
