package slurm

import (
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"strings"
	"syscall"
	"testing"

	"linktest/diagnose"
	"linktest/tests/harness"
)

func TestWhatAVerdictDrawsOn(t *testing.T) {
	cluster := harness.NewCluster(t, 4)
	t.Run("stored inputs", wrap(cluster, storedInputs))
	t.Run("flapping link", wrap(cluster, flappingLink))
	t.Run("busy core", wrap(cluster, busyCore))
}

const fourNodes = "salloc -N4 linktest run --interface=data0 -s 256KiB -n 3 -w 1 --num-slowest=3 --no-report "

func findings(t *testing.T, o harness.Outcome) []diagnose.Finding {
	t.Helper()
	var r diagnose.Result
	if err := json.Unmarshal([]byte(o.Stdout), &r); err != nil {
		t.Fatal(err, both(o))
	}
	return r.Findings
}

// storedInputs slows all nodes alike, which only the baseline can show.
func storedInputs(t *testing.T, c *harness.Cluster) {
	defer c.Fault("heal")
	limitAll := func(rate string) {
		for node := 1; node <= 4; node++ {
			c.Fault("slow-node", fmt.Sprintf("n%02d", node), rate)
		}
	}
	c.Output("scontrol", "update", "NodeName=n[02-03]", "AvailableFeatures=big,ndr", "ActiveFeatures=big,ndr")
	for name, sample := range map[string]string{"fabric.txt": "ibnetdiscover.txt", "routes.txt": "dump_fts.txt"} {
		c.Write(name, shipped(t, "diagnose/internal/fabric/testdata/"+sample))
	}
	c.Write("site.toml", `[check]
topology = "fabric.txt"
routes = "routes.txt"
baseline = "good.sion"
threshold = "40%"
classes = ["feature:ndr = 10 Mbit/s", "feature:nrd = 1 Mbit/s", "n[01-99] = 8 Mbit/s"]
oversubscription = "2:1"
`)
	limitAll("200mbit")
	c.Output(strings.Fields(fourNodes + "-o good.sion")...)
	limitAll("40mbit")
	ran := c.Run(strings.Fields(fourNodes+"site.toml --check -o slow.sion")...).Want(t, 3)
	has(t, ran.Stderr, `no node has the feature "nrd"; Slurm knows \["big" "ndr"\]`)
	equal(t, "declared", fmt.Sprint(harness.Result(t, c.Path("slow.sion")).Declared),
		"{[{ndr [n02 n03] 1.25e+06} {n[01-99] [n01 n02 n03 n04] 1e+06}] 2}")

	const files = "--topology fabric.txt --routes routes.txt --baseline good.sion"
	given := c.Run(strings.Fields("linktest check slow.sion " + files)...)
	for _, name := range []string{"fabric.txt", "routes.txt", "good.sion", "site.toml"} {
		if err := os.Remove(c.Path(name)); err != nil {
			t.Fatal(err)
		}
	}
	later := c.Run("linktest", "check", "slow.sion").Want(t, 3)
	has(t, later.Stdout, "regression")
	equal(t, "the verdict without the files", later.Stdout, given.Stdout)
	equal(t, "the verdict of the run", verdictLine(ran.Stdout), verdictLine(later.Stdout))
	lacks(t, c.Run("linktest", "check", "slow.sion", "--no-baseline").Stdout, "baseline")
	c.Output("linktest", "report", "slow.sion", "-o", "slow.html", "--pages", "baseline")
}

func flappingLink(t *testing.T, c *harness.Cluster) {
	r := harness.Launch(t, c.Command(strings.Fields(fourNodes+"--min-runtime=5s --check -o r.sion")...))
	r.AwaitCells()
	c.Fault("run-on", "n03", "sh", "-c", "ip link set data0 down; ip link set data0 up")
	r.Wait().Want(t, 3)
	found := findings(t, c.Run("linktest", "check", "r.sion", "--json"))
	found = slices.DeleteFunc(found, func(f diagnose.Finding) bool { return f.Cause != diagnose.CauseFlapping })
	if len(found) != 1 || found[0].ID != "host:n03" || found[0].Severity != diagnose.Fault {
		t.Errorf("got %+v", found)
	}
}

// busyCore puts a spinning process on the core of a rank.
func busyCore(t *testing.T, c *harness.Cluster) {
	c.Output(strings.Fields(fourNodes + "-o idle.sion")...)
	core := harness.Result(t, c.Path("idle.sion")).Ranks[0].Core
	hog := harness.Command(t, c.Dir, "taskset", "-c", fmt.Sprint(core), "sh", "-c", "while :; do :; done")
	// The kernel shares a core out by session. In the tests' own, it would split one share with all of them.
	hog.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	ended := harness.Start(t, hog)
	// Long cells keep the launcher idle, whose time is taken off every core's load.
	c.Output(strings.Fields(fourNodes + "-n 200 --min-runtime=1s -o busy.sion")...)
	if err := hog.Process.Kill(); err != nil {
		t.Fatal(err)
	}
	ended()
	most := 0.0
	for _, s := range harness.Result(t, c.Path("busy.sion")).Samples {
		most = max(most, s.CoreLoad[core])
	}
	// Its fair share beside four ranks is a fifth, and a verdict calls a core busy from a tenth.
	const leastShare = 0.1
	if most < leastShare {
		t.Errorf("other work took %v of core %d", most, core)
	}
}
