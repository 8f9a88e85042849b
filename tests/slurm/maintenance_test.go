package slurm

import (
	"fmt"
	"strings"
	"syscall"
	"testing"

	"linktest/tests/harness"
)

// TestMaintenanceWindow has what can go wrong in the steps of docs/acceptance.md.
func TestMaintenanceWindow(t *testing.T) {
	c := harness.NewCluster(t, 6)
	evenOut(c, 6)
	c.Write("p.toml", judged)
	const own = "n01 fan 2 is loud, ticket 4711"
	c.Output("scontrol", "update", "nodename=n01", "state=drain", "reason="+own[4:])
	c.Output("scontrol", "create", "reservation", "reservationname=maint", "starttime=now", "duration=60", "nodes=all", "users=root", "flags=maint,ignore_jobs")
	c.Fault("slow-node", "n04", "20mbit")

	out := c.Run("linktest", "submit", "p.toml", "--reservation=maint", "--wait", "--quick", "--check", "-o", "before it's fixed.sion").Want(t, 3)
	has(t, out.Stderr, `^left out n01: .*drain.* \(fan 2 is loud`, "(?i)fault.*n04")
	const before = "before it's fixed.sion"
	has(t, fmt.Sprint(harness.Result(t, c.Path(before)).Job.Omitted), `n01 .*ticket 4711\) false`)

	check := []string{"linktest", "check", before, "--drain"}
	has(t, c.Run(append(check, "--dry-run")...).Want(t, 3).Stdout, "^scontrol update nodename=n04 state=drain 'reason=linktest: ")
	has(t, c.Run(append(check, "--drain-limit=0")...).Want(t, 3).Stdout, "Drained nothing.*limit is 0")
	has(t, c.User().Run(check...).Want(t, 3).Stdout, "lack the privilege", "^scontrol update nodename=n04 ")
	has(t, c.Run(append([]string{"env", "SLURM_CONF=/dev/null"}, check...)...).Want(t, 1).Stderr, "drained nothing")
	other := harness.NewCluster(t, 4, "MINICLUSTER_CONF=ClusterName=other")
	has(t, other.Run("linktest", "check", c.Path(before), "--drain").Want(t, 1).Stderr, `cluster "mini", and this is "other"`)
	equal(t, "drained on the other cluster", drained(other), "")
	equal(t, "drained", drained(c), own)

	c.Output("scontrol", "update", "nodename=n04", "state=drain", "reason=mine")
	has(t, c.Run(check...).Want(t, 3).Stdout, `Left n04 alone.*\(mine\)`)
	has(t, c.Run("linktest", "recheck", "p.toml", "--nodelist=n04").Want(t, 4).Stdout, "n04: not drained by linktest")
	equal(t, "drained", drained(c), own+"\nn04 mine")
	c.Output("scontrol", "update", "nodename=n04", "state=undrain")
	harness.Eventually(t, "n04 to answer", func() bool { return !strings.Contains(c.Output("sinfo", "-hn", "n04", "-o%T"), "*") })

	has(t, c.Run(check...).Want(t, 3).Stdout, "^Drained n04")
	found := drained(c)
	has(t, found, "^"+own+"$", `^n04 linktest: host fault: .*n04.* \(/.*/`+before+`\)$`)

	recheck := []string{"linktest", "recheck", "p.toml", "--reservation=maint", "--quick"}
	has(t, c.Run(recheck...).Want(t, 3).Stdout, `^Test of n04 against n\[02-03,05-06\]`,
		"^n04 stays drained: it is faulty")
	equal(t, "drained", drained(c), found)

	c.Fault("slow-node", "n04", "200mbit")
	has(t, c.Run(recheck...).Want(t, 0).Stdout, "^Resumed n04")
	equal(t, "drained", drained(c), own)
	lacks(t, c.Output("scontrol", "show", "reservation"), "linktest")

	out = c.Run("linktest", "submit", "p.toml", "--reservation=maint", "--exclude=n01", "--wait", "--check",
		"-o", "after.sion", "--baseline", before, "--min-bandwidth=100Mbit/s", "--markdown=contract.md").Want(t, 0)
	has(t, out.Stderr, "^repaired: n04", "^Acceptance: PASS")
	has(t, c.Output("cat", "contract.md"), `^\| Bandwidth .* at least 100 Mbit/s .* PASS`)
	has(t, c.Output("linktest", "history", "."), `^Repaired\n +n04`)
	has(t, c.Output("linktest", "status", "after.sion"), "^Phase +complete", "^Suspects +none")
	c.Output("linktest", "report", "after.sion", "--baseline", before, "-o", "repair.pdf")
	harness.Need(t, "pdftotext")
	has(t, c.Output("pdftotext", "-layout", "repair.pdf", "-"), "(?i)healthy", "(?i)baseline", "n04.*faster|faster.*n04")
}

// The hosts have other names here than their nodes.
func TestDrainFromAProfile(t *testing.T) {
	c := harness.NewCluster(t, 4, "MINICLUSTER_HOST_PREFIX=host-")
	evenOut(c, 4)
	c.Fault("slow-node", "n02", "20mbit")
	c.Write("p.toml", header+judged+"drain = true\n")
	id := c.Sbatch("p.toml", "--quick")
	c.Wait(id).Want(t, 3)
	has(t, drained(c), `\An02 linktest: .*host-n02.*`+id+`\.sion\)\z`)
}

// drainSlow has linktest drain nodes for being slow on an interface, in a test of all nodes.
func drainSlow(t *testing.T, c *harness.Cluster, nodes int, network string, slow ...string) {
	t.Helper()
	for i := range nodes {
		c.Fault("slow-node", fmt.Sprintf("n%02d", i+1), "200mbit", network)
	}
	for _, node := range slow {
		c.Fault("slow-node", node, "50mbit", network)
	}
	c.Write("p.toml", judged)
	c.Run("linktest", "submit", "p.toml", fmt.Sprint("-N", nodes), "--interface", network, "--wait", "-o", "slow.sion")
	c.Run("linktest", "check", "slow.sion", "--drain", "--drain-limit=50%", "--min-bandwidth=150Mbit/s").Want(t, 3)
	equal(t, "drained", c.Output("sinfo", "-hNR", "-o%N"), strings.Join(slow, "\n"))
}

func TestRecheckRepeatsTheTestThatDrained(t *testing.T) {
	c := harness.NewCluster(t, 6, "MINICLUSTER_FAB=1")
	evenOut(c, 6)
	drainSlow(t, c, 6, "fab0", "n02", "n03")
	recheck := func(status int, flags ...string) string {
		return both(c.Run(append([]string{"linktest", "recheck", "--no-report"}, flags...)...).Want(t, status))
	}
	has(t, recheck(1, "--partners=n01"), "takes two idle partners")

	c.Output("mv", "slow.sion", "moved.sion")
	has(t, recheck(4), `^n\[02-03\] stays drained: .*cannot be repeated: .*slow.sion: no such file`, "Put back")
	c.Output("linktest", "submit", "p.toml", "-N3", "--wait", "-o", "slow.sion")
	has(t, recheck(4), "^n02 stays drained: .*slow.sion shows no fault of it")
	c.Output("mv", "moved.sion", "slow.sion")

	// Two partners take one suspect at a time. Neither the other network nor small messages would show the fault.
	c.Fault("slow-node", "n03", "200mbit", "fab0")
	has(t, recheck(3, "--partners=n0[1,4]", "--interface=data0", "--size=16KiB", "--messages=100"),
		`^Test of n02 against n\[01,04\]`, "^n02 stays drained: it is faulty",
		`^Test of n03 against n\[01,04\]`, `^Resumed n03: it is healthy in \S+ and \S+$`)

	// It is now as fast as its partners, and all miss the limit that only the check was given.
	for _, node := range []string{"n01", "n02", "n04"} {
		c.Fault("slow-node", node, "90mbit", "fab0")
	}
	out := c.Run("linktest", "recheck", "--no-report", "--partners=n0[1,4]", "--min-bandwidth=1Mbit/s")
	has(t, both(out), "misses the minimum bandwidth of 150 Mbit/s", "^n02 stays drained")

	c.Output("scontrol", "update", "nodename=n02", "state=drain", "reason=linktest: slow")
	has(t, recheck(4), "^n02 stays drained: .*names no result file")
	equal(t, "drained", drained(c), "n02 linktest: slow")
}

func TestInterruptedRecheckRestoresTheDrain(t *testing.T) {
	c := harness.NewCluster(t, 4)
	drainSlow(t, c, 4, "data0", "n04")
	ours := drained(c)
	has(t, c.User().Run("linktest", "recheck", "p.toml").Want(t, 1).Stderr, "privilege")
	has(t, c.Output("linktest", "recheck", "p.toml", "--dry-run"), `n04 against n\[01-03\]`)
	waiting := c.User().Sbatch("-wn04", "--wrap", "true")

	for _, signal := range []syscall.Signal{syscall.SIGINT, syscall.SIGKILL} {
		// A held job keeps the recheck at its weakest moment, with the drain lifted.
		cmd := c.Command("linktest", "recheck", "p.toml", "--hold")
		wait := harness.Start(t, cmd)
		harness.Eventually(t, "the recheck's job", func() bool { return c.Output("squeue", "-h", "-n", "p.toml") != "" })
		equal(t, "drained", drained(c), "")
		has(t, c.User().Run("srun", "--immediate=2", "-wn04", "true").Want(t, 1).Stderr, "Unable to allocate")
		if err := syscall.Kill(-cmd.Process.Pid, signal); err != nil {
			t.Fatal(err)
		}
		wait().Want(t, map[syscall.Signal]int{syscall.SIGINT: 4, syscall.SIGKILL: -1}[signal])
		harness.Eventually(t, "the end of the reservation", func() bool { return !strings.Contains(c.Output("scontrol", "show", "reservation"), "linktest") })
		equal(t, "drained", drained(c), ours)
		equal(t, "jobs", c.Output("squeue", "-h", "-o", "%i %T"), waiting+" PENDING")
	}
}

func TestIdleNodesOnly(t *testing.T) {
	t.Parallel()
	root := harness.NewCluster(t, 6)
	c := root.User()
	c.Write("p.toml", header+brief)
	root.Output("scontrol", "update", "nodename=n05", "state=drain", "reason=it's | broken")
	root.Output("scontrol", "create", "reservation", "reservationname=course", "starttime=now", "duration=60", "nodes=n06", "users=root")
	c.AwaitState(c.Sbatch("-wn02", "--exclusive", "--wrap", "sleep 100"), "RUNNING")
	out := c.Run("linktest", "submit", "p.toml", "--idle", "--wait").Want(t, 0)
	has(t, out.Stderr, "^left out n02: allocated$", `^left out n05: idle\+drain \(it's \| broken\)$`, `^left out n06: idle\+reserved$`)
	omitted := func(out harness.Outcome) string {
		return fmt.Sprint(harness.Result(t, c.Path(strings.TrimSpace(out.Stdout)+".sion")).Job.Omitted)
	}
	whole(t, c.Path(strings.TrimSpace(out.Stdout)+".sion"), "n01 n03 n04")
	equal(t, "untested", omitted(out), "[{n05 idle+drain (it's | broken) false}]")
	out = c.Run("linktest", "submit", "p.toml", "--idle", "--wait", "--nodelist=n0[1-5]", "--exclude=n05", "--tasks=2")
	equal(t, "untested", omitted(out), "[{n02 allocated false} {n04 --tasks leaves no rank for it false}]")
	has(t, c.Run("linktest", "submit", "p.toml", "--idle", "--nodelist=n0[1-2]").Want(t, 1).Stderr, "needs two nodes", "n02: allocated")
	has(t, c.Run("linktest", "submit", "p.toml", "--idle", "--nodelist=n0[1-").Want(t, 2).Stderr, `has no \]`)
}

func TestAnUnreachableNodeIsDrainedOnRequest(t *testing.T) {
	c := harness.NewCluster(t, 5)
	evenOut(c, 5)
	for _, other := range []string{"n01", "n02", "n04", "n05"} {
		c.Fault("cut-pair", "n03", other)
	}
	c.Write("p.toml", judged)
	out := c.Run("linktest", "submit", "p.toml", "-N5", "--wait", "--timeout=1s", "--drain", "-o", "cut.sion").Want(t,
		3)
	has(t, out.Stderr, "^Not draining for this, without --drain-broken")
	equal(t, "drained", drained(c), "")
	has(t, c.Run("linktest", "check", "cut.sion", "--drain-broken").Want(t, 3).Stdout, "^Drained n03")
	has(t, drained(c), `\An03 linktest: .*cut.sion\)\z`)
}
