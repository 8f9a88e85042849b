package harness

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"testing"
)

// Cluster is a real Slurm cluster in network namespaces (tests/lab/minicluster), with
// nodes n01, n02 and so on. Its commands run on the login node, in Dir, with linktest on PATH.
type Cluster struct {
	Dir string // shared by all nodes and writable by everybody
	Bin string // holds a copy of linktest and its aliases that everybody can run
	// Local is a path at which each host, the login node too, sees a disk of its own. Compute nodes have a writable tmp in it.
	Local string

	t     testing.TB
	state string
	as    []string // the words that drop root
}

// NeedCluster calls Lack unless a cluster can be started.
func NeedCluster(t testing.TB) {
	t.Helper()
	NeedRoot(t)
	Need(t, "slurmctld", "slurmd", "slurmrestd", "srun", "munged", "ip", "tc", "nft", "setpriv")
}

// NewCluster starts a cluster and takes it down when the test ends. Settings are
// minicluster's variables, such as "MINICLUSTER_CONF=SlurmdTimeout=10".
func NewCluster(t testing.TB, nodes int, settings ...string) *Cluster {
	t.Helper()
	NeedCluster(t)
	top := PublicDir(t)
	c := &Cluster{t: t, Dir: filepath.Join(top, "work"), Bin: filepath.Join(top, "bin"), state: filepath.Join(top, "mc")}
	c.Local = filepath.Join(c.state, "local")
	Run(t, top, "mkdir", "-m", "1777", c.Dir, c.Bin, c.state+"-mpi").Want(t, 0)
	programs, _ := filepath.Glob(filepath.Join(filepath.Dir(Binary(t)), "linktest*"))
	Run(t, top, append([]string{"cp", "-Pp", "-t", c.Bin}, programs...)...).Want(t, 0)
	Run(t, top, "chmod", "-R", "a+rX", c.Bin).Want(t, 0)
	t.Cleanup(func() {
		if t.Failed() {
			t.Logf("at the end:\n%s", Run(t, c.Dir, "sh", "-c", `MINICLUSTER_DIR=$1 "$0" run squeue; ls -t slurm-*.out | head -n 1 | xargs -r tail -v -n 30`, minicluster(), c.state).Stdout)
		}
		Start(t, c.lab("down"))().Want(t, 0)
	})
	up := c.lab("up", strconv.Itoa(nodes))
	up.Env = append(up.Env, settings...)
	Start(t, up)().Want(t, 0)
	return c
}

// PublicDir returns a temporary folder that every user can enter, unlike t.TempDir,
// and whose path is short enough to hold a socket.
func PublicDir(t testing.TB) string {
	t.Helper()
	dir, err := os.MkdirTemp("/tmp", "lt") //nolint:usetesting // see above
	if err = errors.Join(err, os.Chmod(dir, 0o755)); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	return dir
}

func minicluster() string { return filepath.Join(Root(), "tests", "lab", "minicluster") }

func (c *Cluster) lab(args ...string) *exec.Cmd {
	cmd := Command(c.t, c.Dir, append([]string{minicluster()}, args...)...)
	cmd.Env = append(cmd.Env, "MINICLUSTER_DIR="+c.state, "PATH="+c.Bin+":"+os.Getenv("PATH"))
	// Open MPI names its session folders by host, and all clusters have the same hosts and the same /tmp.
	cmd.Env = append(cmd.Env, "OMPI_MCA_orte_tmpdir_base="+c.state+"-mpi")
	return cmd
}

// For returns the same cluster for use in a subtest.
func (c *Cluster) For(t testing.TB) *Cluster {
	other := *c
	other.t = t
	return &other
}

// User returns the same cluster as the user tester sees it, who has no privilege in Slurm.
func (c *Cluster) User() *Cluster {
	other := *c
	other.as = []string{"setpriv", "--reuid=54321", "--regid=54321", "--clear-groups",
		"env", "-u", "SLURMRESTD_TOKEN", "HOME=" + c.Dir, "USER=tester", "LOGNAME=tester"}
	return &other
}

// Root undoes User.
func (c *Cluster) Root() *Cluster {
	other := *c
	other.as = nil
	return &other
}

// Plugstack replaces plugstack.conf, which Slurm reads anew for each job.
func (c *Cluster) Plugstack(text string) {
	c.t.Helper()
	if err := os.WriteFile(filepath.Join(c.state, "plugstack.conf"), []byte(text), 0o644); err != nil {
		c.t.Fatal(err)
	}
}

// Command prepares a program to run on the login node. Its process is the program's own, so it takes signals.
func (c *Cluster) Command(argv ...string) *exec.Cmd {
	return c.lab(append(append([]string{"run"}, c.as...), argv...)...)
}

// Run runs a program on the login node to its end.
func (c *Cluster) Run(argv ...string) Outcome {
	c.t.Helper()
	return Start(c.t, c.Command(argv...))()
}

// RunOn runs a program on a node to its end, as root and outside Slurm.
func (c *Cluster) RunOn(node string, argv ...string) Outcome {
	c.t.Helper()
	return Start(c.t, c.lab(append([]string{"run-on", node}, argv...)...))()
}

// Output runs a program that must succeed, and returns its output without the final newline.
func (c *Cluster) Output(argv ...string) string {
	c.t.Helper()
	return strings.TrimSpace(c.Run(argv...).Want(c.t, 0).Stdout)
}

// Fault gives minicluster a command such as "slow-node", "n03", "100mbit"; or "heal".
func (c *Cluster) Fault(args ...string) {
	c.t.Helper()
	Start(c.t, c.lab(args...))().Want(c.t, 0)
}

// Path returns where a file of Dir lies.
func (c *Cluster) Path(name string) string { return filepath.Join(c.Dir, name) }

// Write puts a file in Dir that everybody can read and run.
func (c *Cluster) Write(name, text string) {
	c.t.Helper()
	// A child forked meanwhile would hold the file open for writing, and it could not be run.
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	if err := errors.Join(os.WriteFile(c.Path(name), []byte(text), 0o755), os.Chmod(c.Path(name), 0o755)); err != nil {
		c.t.Fatal(err)
	}
}

// Read returns a file of Dir, or "" if there is none yet.
func (c *Cluster) Read(name string) string {
	c.t.Helper()
	text, err := os.ReadFile(c.Path(name))
	if err != nil && !errors.Is(err, os.ErrNotExist) {
		c.t.Fatal(err)
	}
	return string(bytes.ToValidUTF8(text, nil))
}

// Sbatch submits a job and returns its id.
func (c *Cluster) Sbatch(args ...string) string {
	c.t.Helper()
	return c.Output(append([]string{"sbatch", "--parsable"}, args...)...)
}

// JobField returns a field of squeue's --Format, such as "State", for a job or its first component.
func (c *Cluster) JobField(id, field string) string {
	c.t.Helper()
	first, _, _ := strings.Cut(c.Output("squeue", "-h", "-t", "all", "-S", "i", "-j", id, "-O", field+":4096"), "\n")
	return strings.TrimSpace(first)
}

// AwaitState waits until a job is in a state such as "RUNNING".
func (c *Cluster) AwaitState(id, state string) {
	c.t.Helper()
	Eventually(c.t, fmt.Sprintf("job %s to be %s", id, state), func() bool { return c.JobField(id, "State") == state })
}

// Wait waits for a batch job to end. Stdout is its slurm-ID.out, which holds both streams.
func (c *Cluster) Wait(id string) Outcome {
	c.t.Helper()
	Eventually(c.t, "the end of job "+id, func() bool { return c.Output("squeue", "-h", "-j", id) == "" })
	return c.Ended(id)
}

var exitCode = regexp.MustCompile(`\bExitCode=([0-9]+):0\b`)

// Ended is Wait for a job whose script is known to have ended.
func (c *Cluster) Ended(id string) Outcome {
	c.t.Helper()
	o := Outcome{Status: -1, Stdout: c.Read("slurm-" + id + ".out")}
	first, _, _ := strings.Cut(c.Output("scontrol", "show", "job", id), "\n\n")
	if m := exitCode.FindStringSubmatch(first); m != nil {
		o.Status, _ = strconv.Atoi(m[1])
	}
	return o
}
