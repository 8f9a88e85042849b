package chaos

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"linktest/internal/run/control"
	"linktest/results"
	"linktest/tests/conformance"
	"linktest/tests/harness"
)

var (
	runs    = flag.Int("runs", len(mischiefs), "how many runs to break")
	abreast = flag.Int("abreast", 3, "how many of them at a time")
	nice    = flag.Int("nice", 0, "niceness of the runs; the mischief must keep its own, or it comes too late")
	first   = flag.Int("seed", 0, "seed of the first")
)

// Each run has a network, a /dev/shm and a small disk of its own. Its data travel between
// addresses on data0 and its control on 127.0.0.1, so the one can be cut without the other.
const lab = `ip link add data0 type veth peer name far; ip link set far up; ip link set data0 up; ip addr add 192.0.2.1/24 dev data0
	mount -t tmpfs none /dev/shm; mkdir disk; mount -t tmpfs -o size=8m none disk
	sleep 300 </dev/null >/dev/null 2>&1 & echo $! >keeper
	exec "$@"`

type trial struct {
	*harness.Running
	t         *testing.T
	random    *rand.Rand
	keeper    string // a process that holds the namespaces after the run
	ranks     []int  // process ids
	victims   []int
	allowed   []int         // exit statuses
	cut       bool          // a cell may have failed without a victim
	partial   bool          // the matrix may have holes
	thawed    bool          // the victims may have come back
	judged    bool          // the exit status is the verdict, and 4 may mean inconclusive
	blameless bool          // no host may be named as lost or unreachable
	pause     time.Duration // for which processes were stopped
	hosts     int
}

// mischief is something that happens to a run, and what kind of run it needs.
type mischief struct {
	name    string
	do      func(*trial)
	overTCP bool
	hosts   int // 0 for a local run
	perHost int
	flags   []string
}

var mischiefs = []mischief{
	{name: "kill rank", do: (*trial).killRank},
	{name: "freeze rank", do: (*trial).freezeRank},
	{name: "cut and heal", do: (*trial).cutAndHeal, overTCP: true},
	{name: "cut under check", do: (*trial).cutUnderCheck, overTCP: true, flags: []string{"--check"}},
	{name: "kill launcher", do: (*trial).killLauncher},
	{name: "fill disk", do: (*trial).fillDisk},
	{name: "rubbish", do: (*trial).rubbish},
	{name: "interrupt", do: (*trial).interrupt},
	{name: "freeze and thaw", do: (*trial).freezeAndThaw},
	{name: "suspend", do: (*trial).suspend},
	{name: "second run", do: (*trial).secondRun},
	{name: "outage at launcher", do: (*trial).outageAtLauncher, hosts: 4, perHost: 1},
	{name: "outage everywhere", do: (*trial).outageEverywhere, hosts: 3, perHost: 2},
	{name: "outage at inner node", do: (*trial).outageAtInnerNode, hosts: 11, perHost: 3,
		flags: []string{"--min-runtime=12s", "--all-to-all=false"}},
	{name: "outage past grace", do: (*trial).outagePastGrace, hosts: 4, perHost: 1, flags: []string{"--grace=2s"}},
	{name: "lose rack", do: (*trial).loseRack, hosts: 7, perHost: 1},
}

// TestChaos gives every run one mischief by turns, and perhaps some that any run must bear.
func TestChaos(t *testing.T) {
	harness.NeedRoot(t)
	harness.Need(t, "nft", "nsenter", "bash")
	slots := make(chan struct{}, *abreast)
	var trials sync.WaitGroup
	for seed := *first; seed < *first+*runs; seed++ {
		slots <- struct{}{}
		m := mischiefs[seed%len(mischiefs)]
		trials.Go(func() {
			defer func() { <-slots }()
			t.Run(fmt.Sprint("seed ", seed, " ", m.name), func(t *testing.T) {
				c := start(t, seed, m)
				if c.random.IntN(3) == 0 && m.hosts == 0 {
					c.rubbish()
				}
				time.Sleep(time.Duration(c.random.IntN(500)) * time.Millisecond)
				m.do(c)
				c.check()
			})
		})
	}
	trials.Wait()
}

func start(t *testing.T, seed int, m mischief) *trial {
	random := rand.New(rand.NewPCG(uint64(seed), 0))
	pick := func(choices ...string) string { return choices[random.IntN(len(choices))] }
	n, mode := 4+random.IntN(4), pick("tcp", "shm")
	wrap := append(conformance.Namespace(t), "unshare", "--mount", "--ipc", "sh", "-ec", lab, "sh")
	wrap = append(wrap, "nice", "-n", strconv.Itoa(*nice))
	if m.hosts > 0 {
		n = m.hosts * m.perHost
		wrap = append(wrap, "sh", "-ec", hostsLab, "sh", strconv.Itoa(m.hosts), strconv.Itoa(m.perHost))
	}
	sizes := pick("8", "300k", "0,5000")
	if n > control.Fanout {
		sizes = "8"
	}
	if m.overTCP || m.hosts > 0 {
		mode = "tcp"
	}
	flags := []string{"-o", "disk/r.sion", "--interface=data0", fmt.Sprint("--tasks=", n), "-n", "8", "-w", "1",
		"--min-runtime=4s", "--kernel", pick("semidirectional", "bidirectional", "unidirectional"),
		"--check-buffers=" + pick("true", "false"), "--parallel-sion-file=" + pick("true", "false"),
		"--all-to-all=" + pick("true", "false"), "-s", sizes}
	cmd := conformance.Target{Mode: mode, Timeout: "3s", Wrap: wrap}.Command(t, append(flags, m.flags...)...)
	t.Log(cmd.Args[slices.Index(cmd.Args, "run"):])
	c := &trial{t: t, random: random, allowed: []int{0}, hosts: m.hosts}
	c.Running = harness.Launch(t, cmd)
	harness.Eventually(t, "the result file", func() bool {
		id, _ := os.ReadFile(cmd.Dir + "/keeper")
		c.keeper = strings.TrimSpace(string(id))
		c.File = "/proc/" + c.keeper + "/root" + cmd.Dir + "/disk/r.sion"
		return c.Readable()
	})
	t.Cleanup(func() {
		pid, _ := strconv.Atoi(c.keeper)
		c.Signal(pid, syscall.SIGKILL)
	})
	c.ranks = slices.Repeat([]int{cmd.Process.Pid}, n) // among several hosts, the launcher is rank 0
	for _, process := range c.Descendants() {
		environment, _ := process.Environ()
		for _, variable := range environment {
			name, value, _ := strings.Cut(variable, "=")
			if name == "LINKTEST_RANK" || name == "OMPI_COMM_WORLD_RANK" {
				rank, _ := strconv.Atoi(value)
				c.ranks[rank] = process.PID
			}
		}
	}
	return c
}

func (c *trial) inside(script string) string {
	return harness.Run(c.t, "/", "nsenter", "-t", c.keeper, "-n", "-m", "-i", "-w", "bash", "-c", script).Want(c.t, 0).Stdout
}

func (c *trial) harm(signal syscall.Signal) {
	for _, rank := range c.random.Perm(len(c.ranks))[:1+c.random.IntN(2)] {
		c.Signal(c.ranks[rank], signal)
		c.victims = append(c.victims, rank)
	}
	c.allowed = []int{3}
}

func (c *trial) killRank()   { c.harm(syscall.SIGKILL) }
func (c *trial) freezeRank() { c.harm(syscall.SIGSTOP) }

// freezeAndThaw wakes the victims once they are lost. Either they make up their pairs, or the run has ended.
func (c *trial) freezeAndThaw() {
	c.freezeRank()
	harness.Eventually(c.t, "the loss", func() bool {
		ranks := harness.Result(c.t, c.File).Ranks
		return !slices.ContainsFunc(c.victims, func(v int) bool { return ranks[v].State != results.Lost })
	})
	for _, rank := range c.victims {
		if harness.Alive(c.ranks[rank]) {
			_ = syscall.Kill(c.ranks[rank], syscall.SIGCONT) // the launcher may just have ended it
		}
	}
	c.allowed, c.thawed = []int{0, 3}, true
}

func (c *trial) cutAndHeal() {
	c.inside(`nft 'add table ip cut; add chain ip cut in { type filter hook input priority 0; }; add rule ip cut in ip saddr 192.0.2.1 drop'`)
	time.Sleep(time.Duration(500+c.random.IntN(4000)) * time.Millisecond)
	c.inside("nft flush ruleset")
	c.allowed, c.cut, c.partial = []int{0, 3}, true, true
}

// cutUnderCheck wants the run's verdict and exit status to be those of check, whatever they are.
func (c *trial) cutUnderCheck() {
	c.cutAndHeal()
	o := c.awaitEnd()
	check := harness.Run(c.t, "/", harness.Binary(c.t), "check", c.File)
	c.allowed, c.judged = []int{check.Status}, true
	_, verdict, found := strings.Cut(check.Stdout, "Verdict: ")
	if !found || !strings.HasSuffix(o.Stdout, "Verdict: "+verdict) {
		c.t.Errorf("the run printed\n%s\nand check\n%s%s", o.Stdout, check.Stdout, check.Stderr)
	}
}

// awaitEnd is Wait, and lets that be called again.
func (c *trial) awaitEnd() harness.Outcome {
	o := c.Wait()
	c.Wait = func() harness.Outcome { return o }
	return o
}

func (c *trial) killLauncher() {
	c.Signal(c.Cmd.Process.Pid, syscall.SIGKILL)
	c.allowed, c.partial = []int{-1}, true
}

func (c *trial) interrupt() {
	c.Signal(-c.Cmd.Process.Pid, syscall.SIGINT) // a background process of a script, as the keeper is, ignores it
	c.allowed, c.partial = []int{4}, true
}

func (c *trial) fillDisk() {
	c.inside("cat /dev/zero >disk/filler; true")
	c.allowed, c.partial = []int{1}, true
}

// rubbish goes to every port that listens in the run's own namespace.
func (c *trial) rubbish() {
	c.inside(`for round in 1 2 3; do for at in $(ss -Hltn | awk '{print $4}'); do
		{ head -c $((RANDOM % 300)) /dev/urandom >"/dev/tcp/${at%:*}/${at##*:}"; } 2>/dev/null
	done; done; true`)
}

func (c *trial) check() {
	t := c.t
	o := c.Wait()
	if !slices.Contains(c.allowed, o.Status) || strings.Contains(o.Stderr, "DATA RACE") || strings.Contains(o.Stderr, "Sanitizer") {
		t.Fatalf("exit status %d, want %v\n%s%s", o.Status, c.allowed, o.Stdout, o.Stderr)
	}
	if c.hosts > 0 {
		c.connect() // so that ranks which are cut off learn of the end
	}
	harness.Eventually(t, "the workers' end", func() bool { return !slices.ContainsFunc(c.ranks, harness.Alive) })
	if left := c.inside("ls -A /dev/shm; ipcs -m | grep ^0x; ss -Hltn; true"); left != "" {
		t.Errorf("left behind: %s", left)
	}
	run := harness.Result(t, c.File)
	if c.thawed {
		c.victims = slices.DeleteFunc(c.victims, func(v int) bool { return run.Ranks[v].State == results.Active })
		if (o.Status == 0) != (len(c.victims) == 0) {
			t.Errorf("exit status %d, with the ranks %v lost\n%s", o.Status, c.victims, o.Stderr)
		}
	}
	if c.blameless {
		c.checkVerdict(run, o.Status)
	}
	c.checkNoCellSpansPause(run)
	if !c.partial {
		harness.WantSurvivors(t, run, c.victims...)
	}
	for rank, r := range run.Ranks {
		if r.State != results.Active && !slices.Contains(c.victims, rank) {
			t.Errorf("rank %d is accused: %v, %s", rank, r.State, r.Reason)
		}
	}
	for sweep := range run.Sweeps {
		if sum, err := run.Summarize(sweep); err != nil || sum.Failed > 0 && (o.Status == 0 || !c.cut && len(c.victims) == 0) {
			t.Errorf("sweep %d: %+v, %v\n%s", sweep, sum, err, o.Stderr)
		}
	}
	if run.Complete && (o.Status == 4 && !c.judged || o.Status == -1) || !run.Complete && !c.partial && o.Status != 4 {
		t.Errorf("complete is %v after exit status %d", run.Complete, o.Status)
	}
}
