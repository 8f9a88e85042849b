package drain

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strconv"
	"syscall"
	"time"

	"linktest/internal/base/hostlist"
	"linktest/launcher/internal/slurm"
)

// reservation has a fixed name, so that two rechecks cannot run at once.
const reservation = "linktest-recheck"

// hold is a reservation that keeps other jobs off drained nodes for the moment in which the
// drain is lifted to start a test. It has no end, so it outlasts even a crash of this machine.
type hold struct {
	Reasons map[string]string // the drained nodes, and what their drain said

	guard *exec.Cmd
	alive io.WriteCloser
}

// newHold reserves the nodes, and starts the process that undoes everything should this one be killed.
func newHold(ctx context.Context, nodes []string, reasons map[string]string, guard []string) (*hold, error) {
	if held, err := slurm.ReservationNodes(ctx, reservation); err == nil {
		return nil, fmt.Errorf("the reservation %s holds %s: another recheck is running, or its machine crashed. "+
			"In that case drain the unproven nodes among them, then run: scontrol delete reservation=%[1]s", reservation, hostlist.Fold(held))
	}
	err := slurm.Change(context.WithoutCancel(ctx), "scontrol", "create", "reservation", "reservationname="+reservation, "starttime=now",
		"duration=infinite", "flags=maint,ignore_jobs", "users="+strconv.Itoa(os.Getuid()), "nodes="+hostlist.Fold(nodes))
	if err != nil {
		return nil, fmt.Errorf("cannot reserve the nodes: %w", err)
	}
	h := &hold{Reasons: reasons, guard: exec.Command(guard[0], guard[1:]...)}
	h.guard.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	if h.alive, err = h.guard.StdinPipe(); err == nil {
		err = h.guard.Start()
	}
	if err == nil {
		err = json.NewEncoder(h.alive).Encode(h)
	}
	if err != nil {
		return nil, errors.Join(err, h.release())
	}
	return h, nil
}

// Guard is the body of the process that watches over a recheck. If its input ends, the
// recheck was killed: it then restores the drains and removes the job and the reservation.
func Guard(input io.Reader) error {
	text, err := io.ReadAll(input)
	var h hold
	if err = errors.Join(err, json.Unmarshal(text, &h)); err != nil {
		return err
	}
	// A command that the recheck had started may still be on its way to the controller.
	time.Sleep(time.Second)
	return h.release()
}

// lift ends the drain of those of the nodes that still have the reason they had, and returns them.
func (h *hold) lift(ctx context.Context, names []string) ([]string, error) {
	nodes, err := readNodes(ctx)
	var ours []string
	for _, name := range names {
		if nodes[name].Is("drain") && nodes[name].Reason == h.Reasons[name] {
			ours = append(ours, name)
		}
	}
	if err != nil || len(ours) == 0 {
		return nil, err
	}
	// Unlike "resume", this leaves a node that has gone down as it is.
	return ours, slurm.Change(context.WithoutCancel(ctx), "scontrol", "update", "nodename="+hostlist.Fold(ours), "state=undrain")
}

// restore drains the nodes again, except where somebody else has done so.
func (h *hold) restore() error {
	ctx := context.Background()
	nodes, err := readNodes(ctx)
	if err != nil {
		return err
	}
	for name, reason := range h.Reasons {
		if unclaimed(nodes[name]) {
			err = errors.Join(err, slurm.Change(ctx, drainCommand(name, reason)...))
		}
	}
	return err
}

// release restores the drains and, only if that works, cancels the job and deletes the reservation.
func (h *hold) release() error {
	ctx := context.Background()
	err := h.restore()
	if err == nil {
		err = slurm.Change(ctx, "scancel", "--reservation="+reservation)
	}
	if err == nil {
		// A reservation cannot be deleted until its job has ended.
		for end := time.Now().Add(time.Minute); ; time.Sleep(500 * time.Millisecond) {
			if err = slurm.Change(ctx, "scontrol", "delete", "reservation="+reservation); err == nil || time.Now().After(end) {
				break
			}
		}
	}
	if h.guard != nil && h.guard.Process != nil {
		_ = h.guard.Process.Kill()
		_ = h.guard.Wait()
	}
	if err != nil {
		return fmt.Errorf("the reservation %s is left in place and keeps jobs off its nodes; look at their drains, then delete it: %w", reservation, err)
	}
	return nil
}
