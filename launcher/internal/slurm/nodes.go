package slurm

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"linktest/internal/base/hostlist"
)

// Node is how a node stands.
type Node struct {
	Name       string
	State      []string // the base state and then its flags, in lower case: idle, drain, not_responding
	Reason     string   // why it is out of service
	Partitions []string // the default one first
	InDefault  bool     // it is in the default partition
}

// Is says whether the node has any of the states or flags.
func (n Node) Is(states ...string) bool {
	return slices.ContainsFunc(n.State, func(s string) bool { return slices.Contains(states, s) })
}

// Usable says whether a job can get the node, now or when those before it end.
func (n Node) Usable() bool {
	return n.Is("idle", "mixed", "allocated") &&
		!n.Is("drain", "fail", "not_responding", "invalid_reg", "reboot_requested", "reboot_issued")
}

// Idle says whether a job can start on the node at once, if no reservation bars it.
func (n Node) Idle() bool {
	return n.Usable() && n.Is("idle") &&
		!n.Is("completing", "power_down", "powering_down", "powered_down", "powering_up", "blocked")
}

// Reserved says whether the node is in an active reservation.
func (n Node) Reserved() bool { return n.Is("reserved", "maintenance") }

// Condition words the node's state and reason.
func (n Node) Condition() string {
	if n.Reason == "" {
		return strings.Join(n.State, "+")
	}
	return fmt.Sprintf("%s (%s)", strings.Join(n.State, "+"), n.Reason)
}

// Nodes returns all nodes that are in a partition, in Slurm's order.
func Nodes(ctx context.Context) ([]Node, error) {
	rows, err := table(ctx, []string{"NodeList", "Partition", "StateComplete", "Reason"}, "sinfo", "--Node", "--local")
	if err != nil {
		return nil, fmt.Errorf("cannot read the state of the nodes: %w", err)
	}
	var nodes []Node
	index := map[string]int{}
	for _, row := range rows {
		name, reason := row[0], row[3]
		if _, seen := index[name]; !seen {
			index[name] = len(nodes)
			nodes = append(nodes, Node{Name: name, State: strings.Split(strings.ToLower(row[2]), "+"), Reason: reason})
		}
		node := &nodes[index[name]]
		if reason == "none" && !node.Is("drain", "down", "fail") {
			node.Reason = ""
		}
		if partition, isDefault := strings.CutSuffix(row[1], "*"); isDefault {
			node.Partitions, node.InDefault = slices.Insert(node.Partitions, 0, partition), true
		} else {
			node.Partitions = append(node.Partitions, partition)
		}
	}
	// A node gets its flag only some time after a reservation begins.
	reservations, err := call(ctx, "scontrol", "--oneliner", "show", "reservation")
	for _, m := range activeReservation.FindAllStringSubmatch(reservations, -1) {
		names, _ := hostlist.Expand(m[1])
		for _, name := range names {
			if i, known := index[name]; known && !nodes[i].Reserved() {
				nodes[i].State = append(nodes[i].State, "reserved")
			}
		}
	}
	return nodes, err
}

var activeReservation = regexp.MustCompile(` Nodes=(\S+) .* State=ACTIVE `)

var clusterField = regexp.MustCompile(`(?m)^ClusterName\s*= (\S+)`)

// Cluster returns the name of the cluster that Slurm's commands reach from here.
func Cluster(ctx context.Context) (string, error) {
	out, err := call(ctx, "scontrol", "show", "config")
	if m := clusterField.FindStringSubmatch(out); m != nil {
		return m[1], nil
	}
	return "", errors.Join(errors.New("cannot read the name of the cluster"), err)
}

var reservationNodes = regexp.MustCompile(`(?m)^\s+Nodes=(\S*) NodeCnt=`)

// ReservationNodes returns the nodes of a reservation.
func ReservationNodes(ctx context.Context, name string) ([]string, error) {
	out, err := call(ctx, "scontrol", "show", "reservation", name)
	m := reservationNodes.FindStringSubmatch(out)
	if m == nil {
		return nil, errors.Join(fmt.Errorf("cannot read the reservation %q", name), err)
	}
	return hostlist.Expand(strings.TrimPrefix(m[1], "(null)"))
}

// ErrPrivilege is the error of a change that only Slurm's operators and administrators may make.
var ErrPrivilege = errors.New("this needs the privilege of a Slurm administrator")

// Change runs a command, such as scontrol, that changes the cluster.
func Change(ctx context.Context, argv ...string) error {
	_, err := call(ctx, argv...)
	if err != nil && (strings.Contains(err.Error(), "Invalid user id") || strings.Contains(err.Error(), "permission denied")) {
		return fmt.Errorf("%w: %w", ErrPrivilege, err)
	}
	return err
}
