package judged

import (
	"fmt"
	"testing"

	"linktest/diagnose"
)

// Partners tell each other their notes in datagrams. Neither their loss nor a firewall may cost a cell.
func TestLostDatagrams(t *testing.T) {
	l := newLab(t, nodes)
	const notes = "udp length != 61" // what is not the empty datagram of a probe
	flags := []string{"-s64KiB", "-n2", "-w0", "--retests=0"}
	filter := func(number int, dropped string) {
		l.on(number, fmt.Sprintf(`nft 'flush ruleset; add table ip faults; add counter ip faults notes
			add chain ip faults in { type filter hook input priority 0; }
			add rule ip faults in %s counter name notes
			add rule ip faults in %s drop'`, notes, dropped))
	}
	const noNotes = `nft list counter ip faults notes | grep -q 'packets 0 '`
	const allCells = "12 measured, 0 failed, 0 untested"

	filter(2, notes+" numgen inc mod 2 0")
	filter(3, notes)
	l.measure(flags...).prints(allCells).has(diagnose.Fault, "").has(diagnose.Warning, "control")
	l.on(2, "! "+noNotes)

	// Where the probe does not arrive, no meeting waits for a datagram.
	filter(2, "meta l4proto udp")
	l.measure(flags...).prints(allCells).has(diagnose.Fault, "").has(diagnose.Warning, "control")
	l.on(2, noNotes)
}
