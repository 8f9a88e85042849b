package slurm

import (
	"context"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"linktest/internal/base/exit"
	"linktest/internal/base/hostlist"
	"linktest/results"
)

// Job is a running allocation.
type Job struct {
	ID       string // of a heterogeneous job, its first component's
	Cluster  string
	Slots    []Slot                // in Slurm's order, component by component
	End      time.Time             // zero without a time limit
	Topology string                // as `scontrol show topology` prints it; empty if there is none
	Omitted  []results.OmittedNode // passed over at submission, or lost since
	Warnings []string

	heterogeneous  bool
	ownerID, owner string
}

// Slot is a node of a job, and how many ranks are to run there.
type Slot struct {
	Node      string
	Component int
	Tasks     int
}

// Current returns the allocation that this process runs in, or nil outside one.
// It has one task on each node unless the job asked for more.
func Current() (*Job, error) {
	id := os.Getenv("SLURM_JOB_ID")
	if id == "" {
		return nil, nil
	}
	job, err := Lookup(context.Background(), id)
	if err != nil {
		return nil, fmt.Errorf("SLURM_JOB_ID is set, but %w", err)
	}
	job.Omitted = omittedAtSubmission()
	for component := 0; component <= job.Slots[len(job.Slots)-1].Component; component++ {
		if err := job.adoptRequest(component); err != nil {
			return nil, err
		}
	}
	return job, nil
}

var jobID = regexp.MustCompile(`^[0-9]+([_+][0-9]+)?$`)

// Lookup returns a running job, with one task on each node. Any component of a
// heterogeneous job stands for the whole of it.
func Lookup(ctx context.Context, id string) (*Job, error) {
	if !jobID.MatchString(id) {
		return nil, exit.Usagef("%q is not a job id; squeue lists them", id)
	}
	id, _, _ = strings.Cut(id, "+")
	rows, err := jobRows(ctx, id, "JobID", "HetJobID", "Cluster", "State", "NodeList", "EndTime", "UserID", "UserName",
		"Partition", "Reason")
	if err != nil {
		return nil, err
	}
	job := &Job{ID: rows[0][0], Cluster: rows[0][2], heterogeneous: len(rows) > 1, ownerID: rows[0][6], owner: rows[0][7]}
	if leader := rows[0][1]; jobID.MatchString(leader) && leader != "0" && leader != job.ID {
		return Lookup(ctx, leader)
	}
	for component, row := range rows {
		state, list, end, reason := row[3], row[4], row[5], row[9]
		switch state {
		case "RUNNING", "CONFIGURING":
		case "PENDING":
			return nil, fmt.Errorf("job %s has no nodes yet: it is pending (%s)", id, reason)
		default:
			return nil, fmt.Errorf("job %s is not running: its state is %s", id, state)
		}
		nodes, err := hostlist.Expand(list)
		if err != nil || len(nodes) == 0 {
			return nil, fmt.Errorf("job %s has the unusable node list %q", id, list)
		}
		for _, node := range nodes {
			job.Slots = append(job.Slots, Slot{node, component, 1})
		}
		// For a job without a limit, Slurm states either no end or one that is a year away.
		seconds, err := strconv.ParseInt(end, 10, 64)
		if at := time.Unix(seconds, 0); err == nil && time.Until(at) < 300*24*time.Hour && (job.End.IsZero() || at.Before(job.End)) {
			job.End = at
		}
	}
	job.Topology = PartitionTopology(ctx, rows[0][8])
	return job, nil
}

// jobRows returns the fields of a job: one row, or one for each component.
func jobRows(ctx context.Context, id string, fields ...string) ([][]string, error) {
	rows, err := table(ctx, append([]string{"JobID", "HetJobOffset"}, fields...), "squeue", "--states=all", "--sort=i", "--jobs="+id)
	if err != nil && !strings.Contains(err.Error(), "Invalid job id") {
		return nil, err
	}
	// The id of an array's last task also selects all the others.
	if own := slices.IndexFunc(rows, func(row []string) bool { return row[0] == id }); own >= 0 && rows[own][1] == "N/A" {
		rows = rows[own : own+1]
	}
	if len(rows) == 0 {
		return nil, fmt.Errorf("job %s %w", id, ErrUnknownJob)
	}
	for i := range rows {
		rows[i] = rows[i][2:]
	}
	return rows, nil
}

// adoptRequest sets a component's tasks to what the job asked for. Only the environment tells
// that: without a request, Slurm counts a task for every CPU of an exclusive node.
func (j *Job) adoptRequest(component int) error {
	env := os.Getenv
	if j.heterogeneous {
		env = func(name string) string { return os.Getenv(fmt.Sprintf("%s_HET_GROUP_%d", name, component)) }
	}
	nodes, err := hostlist.Expand(env("SLURM_JOB_NODELIST"))
	if err != nil {
		return err
	}
	counts := taskCounts(env("SLURM_TASKS_PER_NODE"), len(nodes))
	if counts == nil || env("SLURM_NTASKS") == "" && env("SLURM_NTASKS_PER_NODE") == "" {
		counts = slices.Repeat([]int{1}, len(nodes))
	}
	asked := map[string]int{}
	for i, node := range nodes {
		asked[node] = counts[i]
	}
	for i := range j.Slots {
		if slot := &j.Slots[i]; slot.Component == component {
			slot.Tasks = max(1, asked[slot.Node])
			delete(asked, slot.Node)
		}
	}
	if gone := slices.DeleteFunc(nodes, func(node string) bool { _, left := asked[node]; return !left }); len(gone) > 0 {
		j.Warnings = append(j.Warnings, fmt.Sprintf("job %s no longer has %s", j.ID, hostlist.Fold(gone)))
		for _, node := range gone {
			j.Omitted = append(j.Omitted, results.OmittedNode{Node: node, Reason: "left the job before the test began"})
		}
	}
	return nil
}

var taskCount = regexp.MustCompile(`^([0-9]{1,6})(?:\(x([0-9]{1,6})\))?$`)

// taskCounts reads a list such as "2(x3),1". It returns nil unless that is for so many nodes.
func taskCounts(list string, nodes int) []int {
	var counts []int
	for entry := range strings.SplitSeq(list, ",") {
		m := taskCount.FindStringSubmatch(entry)
		if m == nil || len(counts) >= nodes {
			return nil
		}
		tasks, _ := strconv.Atoi(m[1])
		times, _ := strconv.Atoi(m[2])
		counts = append(counts, slices.Repeat([]int{tasks}, max(1, times))...)
	}
	if len(counts) != nodes {
		return nil
	}
	return counts
}

// SetTasks spreads so many tasks evenly over the nodes. With fewer tasks than nodes, the last nodes get none.
func (j *Job) SetTasks(total int) {
	for i := range j.Slots {
		j.Slots[i].Tasks = (total + len(j.Slots) - 1 - i) / len(j.Slots)
	}
}

// RanksByNode counts the ranks of a run on each node. Those outside Slurm are on the node "".
func RanksByNode(run *results.Run) map[string]int {
	ranks := map[string]int{}
	for _, rank := range run.Ranks {
		ranks[rank.Node]++
	}
	return ranks
}

// Rank is where a rank is to run.
type Rank struct {
	Node      string
	Component int
}

// Ranks returns the place of each rank of a step that leaves out the given nodes.
func (j *Job) Ranks(exclude []string) []Rank {
	var ranks []Rank
	for _, slot := range j.slotsWithout(exclude) {
		ranks = append(ranks, slices.Repeat([]Rank{{slot.Node, slot.Component}}, slot.Tasks)...)
	}
	return ranks
}

func (j *Job) slotsWithout(exclude []string) []Slot {
	return slices.DeleteFunc(slices.Clone(j.Slots), func(s Slot) bool { return s.Tasks == 0 || slices.Contains(exclude, s.Node) })
}
