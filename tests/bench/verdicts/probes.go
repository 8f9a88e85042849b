package main

import "linktest/results"

// maxProbes of failed flows does the launcher make in a sweep.
const maxProbes = 512

// probeFailures dials along the flows that failed in a sweep, where they have labels.
func (m *machine) probeFailures(sweep int) {
	s, record := m.sweeps[sweep], &m.run.Sweeps[sweep]
	var row []results.Cell
	for from := range s.onto {
		row, _ = m.row(row[:0], sweep, from)
		for _, c := range row {
			if c.Status != results.Failed || c.Label == 0 || int(c.To) < from || len(record.Probes) == maxProbes {
				continue
			}
			f := flow{sweep: s, from: from, to: int(c.To), label: c.Label, step: results.Unknown, tick: m.ticks}
			a, b := s.onto[f.from], s.onto[f.to]
			record.Probes = append(record.Probes,
				results.Probe{From: f.from, To: f.to, Label: f.label, Out: m.dial(&f, a, b), Back: m.dial(&f, b, a)})
		}
	}
}

// dial needs small packets to pass both ways, and then tries large ones in its own direction.
func (m *machine) dial(f *flow, from, to int) results.Dial {
	const jumboFrame = 9000
	passes := func(from, to int, size float64) bool { return m.send(f, from, to, size, nil).cause == results.NoCause }
	d := results.Dial{Outcome: results.DialConnected, Via: "eth0"}
	switch {
	case !passes(from, to, tiny) || !passes(to, from, tiny):
		d.Outcome = results.DialUnanswered
	case passes(from, to, jumboFrame):
		d.Passed = jumboFrame
	default:
		d.Passed, d.Dropped = ethernetMTU, ethernetMTU+1
	}
	return d
}
