package diagnose

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"linktest/results"
	"linktest/sionfile"
)

// quietRun has hosts n1 to n4, each with one rank on core 7 and one device, and no cells.
func quietRun(device string, samples ...results.HostSample) *results.Run {
	run := &results.Run{Complete: true, Samples: samples,
		Sweeps: []results.Sweep{{Mode: "ibverbs", MessageBytes: 1 << 20}}}
	for i := range 4 {
		run.Ranks = append(run.Ranks, results.Rank{Host: fmt.Sprint("n", i+1), Core: 7})
		run.Sweeps[0].Devices = append(run.Sweeps[0].Devices, results.Device{Name: device})
	}
	run.Cells = func(dst []results.Cell, _, _ int) ([]results.Cell, error) { return dst, nil }
	return run
}

func savedRun(t *testing.T, name string) *results.Run {
	t.Helper()
	file, err := sionfile.Open("testdata/cases/" + name)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { file.Close() })
	return file.Run
}

func checked(t *testing.T, run *results.Run, opt Options) *Result {
	t.Helper()
	r, err := Check(run, opt)
	if err != nil {
		t.Fatal(err)
	}
	return r
}

// briefly lists the findings that have an ID as "SEVERITY ID CAUSE".
func briefly(r *Result) string {
	var found []string
	for _, f := range r.Findings {
		if f.ID != "" {
			found = append(found, strings.TrimSpace(fmt.Sprint(f.Severity, " ", f.ID, " ", f.Cause)))
		}
	}
	return strings.Join(found, "; ")
}

func TestCountersAreFindingsByThemselves(t *testing.T) {
	const port, hour = "mlx5_0:1", 3600
	for _, c := range []struct {
		device  string
		seconds float64
		rises   rises
		want    string
	}{
		{port, 10, rises{"mlx5_0:1/link_downed": 1}, "fault host:n2 flapping"},
		{"mlx5_0", 10, rises{"mlx5_0:1/link_downed": 1}, "fault host:n2 flapping"},
		{"mlx5_1:1,mlx5_0:1", 10, rises{"mlx5_0:1/link_downed": 1}, "fault host:n2 flapping"},
		{"bond0", 10, rises{"bond0/eth1/carrier_changes": 2}, "fault host:n2 flapping"},
		{port, 10, rises{"mlx5_1:1/link_downed": 1, "mgmt0/carrier_changes": 2}, ""},
		{"", 10, rises{"mlx5_1:1/link_downed": 1}, "warning host:n2 flapping"},
		{port, 10, rises{"mlx5_0:1/symbol_error": 412}, "fault host:n2 errors"},
		{"cxi1", 10, rises{"cxi1/hni_pcs_uncorrected_cw": 412}, "fault host:n2 errors"},
		{"cxi1", 10, rises{"cxi1/hsn1/carrier_changes": 2}, "fault host:n2 flapping"},
		{"eth0", 10, rises{"eth0/rx_errors": 412, "eth0/rx_length_errors": 412}, "warning host:n2 mtu"},
		{"eth0", 10, rises{"eth0/rx_errors": 824, "eth0/rx_length_errors": 412}, "fault host:n2 errors"},
		{port, 8 * hour, rises{"mlx5_0:1/symbol_error": 412}, "note host:n2"},
		{port, 10, rises{"mlx5_0:1/symbol_error": 6, "mlx5_0:1/port_rcv_errors": 6}, "note host:n2"},
		{port, 8 * hour, rises{"mlx5_0:1/link_error_recovery": 1}, "fault host:n2 errors"},
		{port, 10, rises{"mlx5_0:1/port_rcv_remote_physical_errors": 500}, "warning host:n2"},
		{port, 10, rises{"mlx5_0:1/port_xmit_wait": 1e9, "mlx5_0:1/np_cnp_sent": 1e6}, ""},
		{port, 10, rises{"mlx5_0:1/packet_seq_err": 1e3}, ""},
		{"eth0", 10, rises{"eth0/rx_errors": 500}, "fault host:n2 errors"},
		{"eth0", 10, rises{"eth0/rx_errors": 500, "eth0/rx_fifo_errors": 500, "tcp/retransmits": 500}, ""},
	} {
		r := checked(t, quietRun(c.device, results.HostSample{Rank: 1, At: c.seconds, Counters: c.rises}), Options{})
		if got := briefly(r); got != c.want {
			t.Errorf("%v on %q in %v s: got %q, want %q", c.rises, c.device, c.seconds, got, c.want)
		}
	}
}

func TestSaturatedCounter(t *testing.T) {
	r := checked(t, quietRun("mlx5_0:1",
		results.HostSample{Rank: 0, Saturated: []string{"mlx5_0:1/symbol_error"}},
		results.HostSample{Rank: 1, Saturated: []string{"mlx5_1:1/symbol_error"}}), Options{})
	if got := briefly(r); got != "warning host:n1 errors" {
		t.Errorf("got %q", got)
	}
}

func TestLinksThatGoDownTogetherPointToASwitch(t *testing.T) {
	down := func(rank int, at float64) results.HostSample {
		return results.HostSample{Rank: rank, At: at, Counters: rises{"eth0/carrier_changes": 2}}
	}
	r := checked(t, quietRun("eth0", down(0, 2), down(1, 2), down(2, 4)), Options{})
	var alternatives []int
	for _, f := range r.Findings {
		if f.Cause == CauseFlapping {
			alternatives = append(alternatives, len(f.Alternatives))
		}
	}
	if !slices.Equal(alternatives, []int{1, 1, 0}) {
		t.Errorf("got %+v", r.Findings)
	}
}

func TestRecordedFlappingLink(t *testing.T) {
	r := checked(t, savedRun(t, "flapping-link.sion"), Options{})
	f := r.Findings[0]
	text := f.Summary + strings.Join(f.Evidence, " ")
	if r.Verdict != Faulty || f.ID != "host:n07" || f.Cause != CauseFlapping ||
		!strings.Contains(text, "went down 3 times") {
		t.Errorf("%s: %+v", r.Verdict, r.Findings)
	}
}
