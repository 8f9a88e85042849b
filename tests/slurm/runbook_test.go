package slurm

import (
	"fmt"
	"regexp"
	"strings"
	"testing"

	"linktest/tests/harness"
)

// runbookBlocks returns the fenced blocks of a section of the manual.
func runbookBlocks(t *testing.T, page, heading string) (blocks []string) {
	t.Helper()
	_, section, _ := strings.Cut(shipped(t, page), "\n## "+heading+"\n")
	section, _, _ = strings.Cut(section, "\n## ")
	for _, match := range regexp.MustCompile("(?s)```[a-z]*\n(.*?)```").FindAllStringSubmatch(section, -1) {
		blocks = append(blocks, match[1])
	}
	return blocks
}

// Nothing is repaired. One node is slow, one has a dead port, and one never came up.
func TestTheRunbookKeepsBrokenNodesOutOfService(t *testing.T) {
	c := harness.NewCluster(t, 7)
	evenOut(c, 7)
	c.Write("acceptance.toml", header+judged+"enabled = true\nmin_bandwidth = \"100 Mbit/s\"\n")
	c.Fault("slow-node", "n03", "50mbit")
	c.Fault("port", "n05", "down")
	c.Fault("kill-node", "n07")
	c.Output("scontrol", "update", "nodename=n07", "state=down", "reason=Not responding")

	steps := runbookBlocks(t, "docs/acceptance.md", "A maintenance window")
	statuses := []int{0, 3, 3, 3, 0}
	equal(t, "steps", len(steps), len(statuses))
	for i, step := range steps {
		c.Run("env", "USER=root", "sh", "-c", step).Want(t, statuses[i])
	}
	has(t, drained(c), `\An03 linktest: .*\nn05 linktest: .*\nn07 Not responding\z`)
	has(t, c.Read("ticket.md"), "FAIL", "n03", "n05", "n07.*Not responding")
	c.Run("linktest", "check", "after.sion", "--markdown=sheet.md").Want(t, 4)
	has(t, c.Read("sheet.md"), "OPEN", "n03.*drain", "n05.*drain", "n07.*Not responding")
}

func TestATestOfIdleNodesGivesWayToAJob(t *testing.T) {
	t.Parallel()
	blocks := runbookBlocks(t, "docs/nightly.md", "Idle nodes")
	root := harness.NewCluster(t, 4, "MINICLUSTER_CONF="+blocks[0])
	root.Output("scontrol", "update", "partitionname=main", "preemptmode=off")
	user := root.User()
	root.Write("quick.toml", header+"[test]\nsize = 8\nmin_runtime = \"4m\"\n")
	user.AwaitState(user.Sbatch("-wn02", "--exclusive", "--wrap", "sleep 100"), "RUNNING")
	id := root.Output("sh", "-c", blocks[1])
	harness.Eventually(t, "the test's first step", func() bool {
		return strings.Contains(root.Run("linktest", "status", id).Stdout, "running")
	})
	user.Output("srun", "--immediate=30", "-N3", "--exclusive", "true")
	equal(t, "the test", root.JobField(id, "State"), "PREEMPTED")
	run := harness.Result(t, root.Path("idle-"+id+".sion"))
	equal(t, "ranks and untested nodes", fmt.Sprint(len(run.Ranks), run.Job.Omitted), "3 []")
}
