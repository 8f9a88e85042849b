package slurm

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"linktest/internal/base/hostlist"
)

// mostRequeues ends the search for sound nodes where the trouble is everywhere.
const mostRequeues = 3

// RequeueWithout puts a batch job back in the queue, and adds nodes to those that it excludes.
// Slurm takes that change only from a job that is pending, so a caller within the job must outlive its SIGTERM.
func (j *Job) RequeueWithout(ctx context.Context, nodes []string) error {
	if j.heterogeneous {
		return errors.New("it is heterogeneous")
	}
	rows, err := jobRows(ctx, j.ID, "ArrayJobID", "ArrayTaskID", "Requeue", "RestartCnt", "ReqNodes")
	if err != nil {
		return err
	}
	array, task, allowed := rows[0][0], rows[0][1], rows[0][2] == "1"
	restarts, errRestarts := strconv.Atoi(rows[0][3])
	required, errRequired := hostlist.Expand(rows[0][4])
	switch err := errors.Join(errRestarts, errRequired); {
	case err != nil:
		return err
	case !allowed:
		return errors.New("it has --no-requeue")
	case restarts >= mostRequeues:
		return fmt.Errorf("it was requeued %d times already", restarts)
	case slices.ContainsFunc(nodes, func(node string) bool { return slices.Contains(required, node) }):
		return errors.New("its --nodelist asks for a faulty node")
	}
	id := j.ID
	if task != "N/A" { // the id of an array's last task would requeue all the others too
		id = array + "_" + task
	}
	// Older releases have no long name for this field.
	listed, err := call(ctx, "squeue", "--noheader", "--all", "--jobs="+id, "--format=%x")
	if err != nil {
		return err
	}
	excluded, err := hostlist.Expand(strings.TrimSpace(listed))
	if err != nil {
		return err
	}
	if err := Change(ctx, "scontrol", "requeue", id); err != nil {
		return err
	}
	list := hostlist.Fold(hostlist.Sorted(slices.Concat(excluded, nodes)))
	return Change(ctx, "scontrol", "update", "jobid="+id, "excnodelist="+list)
}
