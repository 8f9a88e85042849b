package judged

import (
	"testing"

	"linktest/diagnose"
)

func TestRingAndIncast(t *testing.T) {
	l := newLab(t, nodes)
	few := []string{"-s64KiB", "-n4", "-w1", "--rings=1"}
	l.measure(append(few, "--pattern=ring,incast")...).is(diagnose.Healthy).has(diagnose.Warning, "incast:")

	l.Fault("slow-pair", "n02", "n03", "20mbit")
	l.measure(append(few, "--pattern=ring")...).is(diagnose.Faulty, "pair:n02,n03").prints(`held by n02 -> n03`)

	l.heal()
	l.Fault("slow-node", "n04", "25mbit")
	l.measure(append(few, "--pattern=incast")...).is(diagnose.Inconclusive).
		has(diagnose.Warning, "incast:", "incast:n04")
}

// Each host gets two ports on its one link. The link of n02 then stands for a narrow bus.
func TestRailsTogether(t *testing.T) {
	l := newLab(t, nodes)
	for number := 1; number <= nodes; number++ {
		l.on(number, `for r in 1 2; do
			ip link add rail$r link data0 up type macvlan mode bridge
			ip addr add 10.9$r.0.$N/24 dev rail$r
			tc qdisc add dev rail$r root tbf rate 30mbit burst 32k latency 20ms
		done`)
	}
	flags := []string{"--mode=ucp", "--device=rail1,rail2", "--rails-together", "-s64KiB", "-n2", "-w1",
		"--threshold=45%"}
	l.measure(flags...).is(diagnose.Healthy).prints(`2 rails at once carry`)
	l.Fault("slow-node", "n02", "24mbit")
	l.measure(flags...).has(diagnose.Fault, "together:", "together:n02")
}

func TestTails(t *testing.T) {
	l := newLab(t, nodes)
	flags := []string{"-s8", "-n100", "-w1", "--tails", "--retests=0"}
	l.measure(flags...).has(diagnose.Fault, "").has(diagnose.Warning, "tail:").prints(`Tails +median`)
	l.check("--max-tail=40ms").has(diagnose.Fault, "")
	l.check("--max-tail=1us").is(diagnose.Faulty, "fabric:max-tail")

	// Three of every 27 packets of n03 wait 200 ms each in a queue of their own. TCP's resent packets are among them,
	// or the wait would end with the first, which the tails of a busy machine can hide.
	l.on(3, `tc class add dev data0 parent 1: classid 1:2 htb rate 3kbit burst 1 cburst 1 quantum 1500
		nft 'add table ip faults
			add chain ip faults out { type filter hook postrouting priority 0; }
			add rule ip faults out oifname data0 numgen inc mod 27 < 3 meta priority set 1:2'`)
	l.measure(flags...).has(diagnose.Fault, "").has(diagnose.Warning, "tail:", "tail:n03")
	l.check("--max-tail=40ms").is(diagnose.Faulty, "tail:n03")
}

// The probes share a thin uplink with the load, and wait in its queue.
func TestLatencyUnderLoad(t *testing.T) {
	l := newLab(t, nodes/2)
	l.Fault("slow-uplink", "leaf1", "20mbit")
	l.measure("--pattern=incast", "-s64KiB", "--latency-under-load=bulk").is(diagnose.Inconclusive).
		has(diagnose.Note, "congestion:", "congestion:bulk").prints(`Under load +mean`)
}
