package chaos

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"linktest/diagnose"
	"linktest/results"
	"linktest/tests/harness"
)

// hostsLab, inside lab, makes $1 hosts h0, h1 ... on a management and a data bridge, and starts
// $2 ranks on each as mpirun would. It becomes rank 0, which is also the launcher.
const hostsLab = `hosts=$1 each=$2; shift 2
	mount -t tmpfs none /run
	ip link add mgmt up type bridge; ip link add fabric up type bridge
	for h in $(seq 0 $((hosts - 1))); do
		ip -batch - <<-E
			netns add h$h
			link add m$h master mgmt up type veth peer mgmt0 netns h$h
			link add d$h master fabric up type veth peer data0 netns h$h
		E
		ip -n h$h -batch - <<-E
			link set lo up
			addr add 198.51.100.$((h + 1))/24 dev mgmt0
			link set mgmt0 up
			addr add 203.0.113.$((h + 1))/24 dev data0
			link set data0 up
		E
	done
	export OMPI_COMM_WORLD_SIZE=$((hosts * each)) SLURM_LAUNCH_NODE_IPADDR=198.51.100.1
	become() {
		h=h$(($1 / each)); export OMPI_COMM_WORLD_RANK=$1; shift
		exec nsenter --net=/run/netns/$h unshare --uts sh -c 'hostname $0; exec "$@"' $h "$@"
	}
	for rank in $(seq $((hosts * each - 1))); do become $rank "$@" >/dev/null 2>>ranks.log & done
	become 0 "$@"`

// awhile is anything from well under the time-out of 3 s to twice that.
func (c *trial) awhile() time.Duration {
	return time.Duration(500+c.random.IntN(5500)) * time.Millisecond
}

// disconnect takes hosts off the management network, by a link that goes down or a switch that drops all.
func (c *trial) disconnect(hosts ...int) {
	how := []string{"down", "nomaster"}[c.random.IntN(2)]
	var batch strings.Builder
	for _, host := range hosts {
		fmt.Fprintf(&batch, "link set m%d %s\n", host, how)
	}
	c.inside("ip -batch - <<<'" + batch.String() + "'")
	c.blameless = true
}

func (c *trial) connect() {
	c.inside(fmt.Sprintf(`for h in {0..%d}; do echo "link set m$h master mgmt up"; done | ip -batch -`, c.hosts-1))
}

func (c *trial) outage(hosts ...int) {
	c.disconnect(hosts...)
	time.Sleep(c.awhile())
	c.connect()
}

func (c *trial) outageAtLauncher() { c.outage(0) }
func (c *trial) outageEverywhere() { c.outage(0, 1, 2) }

// Of 33 ranks each even one is the parent of the next. So each even host has a child on the host after it.
func (c *trial) outageAtInnerNode() {
	const perHost, timeToReturn = 3, 3 * time.Second
	host := 2 + 2*c.random.IntN(4)
	c.outage(host)
	// A run does not wait for a single host. If it ends before that one is back, the host is named, and no other.
	healed := time.Now()
	o := c.awaitEnd()
	if o.Status == 3 && harness.Result(c.t, c.File).Written.Sub(healed) < timeToReturn {
		c.t.Log("the run ended during the outage")
		c.victims, c.allowed, c.blameless = []int{perHost * host, perHost*host + 1, perHost*host + 2}, []int{3}, false
	}
}

func (c *trial) outagePastGrace() {
	c.disconnect(0)
	c.victims, c.allowed = []int{1, 2, 3}, []int{4}
}

// loseRack ends the ranks of three hosts, with or without their network.
func (c *trial) loseRack() {
	first := 1 + c.random.IntN(c.hosts-3)
	c.victims, c.allowed, c.blameless = []int{first, first + 1, first + 2}, []int{4}, true
	if c.random.IntN(2) == 0 {
		c.disconnect(c.victims...)
	}
	for _, rank := range c.victims {
		c.Signal(c.ranks[rank], syscall.SIGKILL)
	}
}

// Neither the two hosts that die nor the one that falls silent are many by themselves.
func TestARackThatPartlyDiesAndPartlyFallsSilentBlamesNobody(t *testing.T) {
	harness.NeedRoot(t)
	harness.Need(t, "nsenter", "bash")
	c := start(t, *first, mischief{hosts: 7, perHost: 1})
	c.victims, c.allowed = []int{2, 3, 4}, []int{4}
	c.disconnect(2)
	for _, rank := range c.victims {
		c.Signal(c.ranks[rank], syscall.SIGKILL)
	}
	c.check()
}

// suspend stops the ranks, as Slurm does under salloc; all, as under sbatch; or the launcher alone.
func (c *trial) suspend() {
	launcher := []int{c.Cmd.Process.Pid}
	processes := [][]int{c.ranks, slices.Concat(launcher, c.ranks), launcher}[c.random.IntN(3)]
	c.pause, c.blameless = c.awhile(), true
	c.signalAll(processes, syscall.SIGSTOP)
	time.Sleep(c.pause)
	c.signalAll(processes, syscall.SIGCONT)
}

func (c *trial) signalAll(processes []int, signal syscall.Signal) {
	for _, pid := range processes {
		c.Signal(pid, signal)
	}
}

// secondRun has the same output name. The first is held until the second has begun, so that it cannot end too soon.
func (c *trial) secondRun() {
	t, second := c.t, &harness.Running{File: filepath.Join(filepath.Dir(c.File), "r-2.sion")}
	c.Signal(c.Cmd.Process.Pid, syscall.SIGSTOP)
	wait := harness.Start(t, harness.Command(t, "/", "nsenter", "-t", c.keeper, "-n", "-m", "-i", "-w",
		harness.Binary(t), "run", "-o", "disk/r.sion", "--tasks=3", "-s", "8", "-n", "8", "--min-runtime=1s",
		"--no-report",
		fmt.Sprint("--parallel-sion-file=", c.random.IntN(2) == 0)))
	harness.Eventually(t, "the second result", second.Readable)
	c.Signal(c.Cmd.Process.Pid, syscall.SIGCONT)
	wait().Want(t, 0)
	run := harness.Result(t, second.File)
	harness.WantSurvivors(t, run)
	if !run.Complete || len(run.Ranks) != 3 {
		t.Errorf("the second result has %d ranks, and complete is %v", len(run.Ranks), run.Complete)
	}
}

// checkVerdict leaves speeds aside, which mean nothing on a machine this busy.
func (c *trial) checkVerdict(run *results.Run, status int) {
	result, err := diagnose.Check(run, diagnose.Options{})
	if err != nil {
		c.t.Fatal(err)
	}
	control := false
	for _, f := range result.Findings {
		control = control || f.Kind == diagnose.KindControl
		if f.Kind == diagnose.KindLost || f.Kind == diagnose.KindUnreachable {
			c.t.Errorf("accused: %s", f.Summary)
		}
	}
	if status == 4 && (!control || result.Verdict == diagnose.Healthy) {
		c.t.Errorf("after exit status 4 the verdict is %+v", result)
	}
}

func (c *trial) checkNoCellSpansPause(run *results.Run) {
	if c.pause < 2*time.Second { // a busy machine can hold a cell up for as long
		return
	}
	for sweep, s := range run.Sweeps {
		messages := float64(min(s.Batch, s.Messages)) // in a sample
		if s.Kernel != results.Unidirectional {
			messages *= 2
		}
		for from, row := range harness.Matrix(c.t, run, sweep) {
			for _, cell := range row {
				if cell.Max*messages > 0.95*c.pause.Seconds() {
					c.t.Errorf("a cell of rank %d holds the pause of %v: %+v", from, c.pause, cell)
				}
			}
		}
	}
}
