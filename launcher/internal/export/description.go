package export

import (
	"cmp"
	"encoding/json"
	"io"
	"time"

	"linktest/results"
)

// The types here are the JSON that scripts rely on: fields may be added, never renamed.

// number is null if it is not finite.
type number float64

func (n number) MarshalJSON() ([]byte, error) {
	return []byte(cmp.Or(decimal(float64(n)), "null")), nil
}

// known returns nil, which is null, for the value that means unknown.
func known[T comparable](value, unknown T) *T {
	if value == unknown {
		return nil
	}
	return &value
}

type description struct {
	Tool     string     `json:"tool"`
	Version  *string    `json:"version"`
	Commit   *string    `json:"commit"`
	Title    string     `json:"title"`
	Command  *string    `json:"command"`
	Started  *time.Time `json:"started"`
	Written  *time.Time `json:"written"`
	JobID    *string    `json:"job_id"`
	Complete bool       `json:"complete"`
	Stopped  *string    `json:"stopped"`
	Warnings []string   `json:"warnings"`
	Tasks    int        `json:"tasks"`
	Hosts    []string   `json:"hosts"`
	Nodes    []*string  `json:"nodes"`
	Cores    []*int     `json:"cores"`
	NUMA     []*int     `json:"numa_nodes"`
	Dropped  []dropped  `json:"dropped"`
	Omitted  []omitted  `json:"omitted"`
	Settings settings   `json:"settings"`
	Sweeps   []sweep    `json:"sweeps"`
}

type dropped struct {
	Rank   int    `json:"rank"`
	State  string `json:"state"`
	Reason string `json:"reason"`
}

type omitted struct {
	Node   string `json:"node"`
	Reason string `json:"reason"`
	Fault  bool   `json:"fault"`
}

type settings struct {
	Serial       bool    `json:"serial"`
	Bisection    bool    `json:"bisection"`
	AcrossHosts  bool    `json:"across_hosts"`
	ShuffleSteps bool    `json:"shuffle_steps"`
	Pairings     int     `json:"pairings"`
	Rounds       int     `json:"rounds"`
	Seed         *uint64 `json:"seed"`
	Buffers      *int    `json:"buffers"`
	CheckBuffers bool    `json:"check_buffers"`
	GPUMemory    bool    `json:"gpu_memory"`
	Timeout      number  `json:"timeout_s"`
}

type times struct {
	Min number `json:"min_s"`
	Avg number `json:"avg_s"`
	Max number `json:"max_s"`
}

type sweep struct {
	Index        int            `json:"sweep"`
	Mode         *string        `json:"mode"`
	Kernel       results.Kernel `json:"kernel"`
	MessageBytes int64          `json:"message_bytes"`
	Messages     *int           `json:"messages"`
	Warmup       *int           `json:"warmup"`
	Batch        *int           `json:"batch"`
	Rail         string         `json:"rail,omitempty"`
	Hosts        int            `json:"host_count,omitempty"`
	Adaptive     bool           `json:"adaptive,omitempty"`
	Verbs        *verbs         `json:"verbs,omitempty"`
	times
	Measured  int64      `json:"measured"`
	Failed    int64      `json:"failed"`
	Untested  int64      `json:"untested"`
	Bisection number     `json:"bisection_bytes_per_s,omitempty"`
	Pairings  []number   `json:"pairing_bytes_per_s,omitempty"`
	Retests   []retest   `json:"retests"`
	Probes    []retest   `json:"other_retests,omitempty"`
	AllToAll  []allToAll `json:"all_to_all"`
	Devices   []string   `json:"devices,omitempty"`
	loads
}

type retest struct {
	From    int     `json:"from"`
	To      int32   `json:"to"`
	First   number  `json:"first_s"`
	Again   *number `json:"retest_s"`
	Status  string  `json:"status"`
	Cause   string  `json:"cause,omitempty"`
	Purpose string  `json:"purpose"`
}

type allToAll struct {
	After        bool  `json:"after"`
	MessageBytes int64 `json:"message_bytes"`
	Ranks        int   `json:"ranks"`
	*times
	Failure string `json:"failure,omitempty"`
}

// Describe writes the settings and the summary of a run as JSON.
func Describe(w io.Writer, run *results.Run) error {
	s, _ := choose(run, AllSweeps) // a run without sweeps is described too
	d, err := describe(s)
	if err != nil {
		return err
	}
	out := json.NewEncoder(w)
	out.SetIndent("", "  ")
	return out.Encode(d)
}

func describe(s selection) (*description, error) {
	set := &s.Settings
	d := &description{
		Tool: s.Tool, Version: known(s.Version, ""), Commit: known(s.Commit, ""),
		Title: set.Title, Command: known(set.Command, ""),
		Started: known(s.Started, time.Time{}), Written: known(s.Written, time.Time{}), JobID: known(s.Job.ID, ""),
		Complete: s.Complete, Stopped: known(s.Stopped, ""), Warnings: append([]string{}, s.Warnings...),
		Tasks: len(s.Ranks), Dropped: []dropped{}, Omitted: []omitted{}, Sweeps: []sweep{},
		Settings: settings{
			set.Serial, set.Bisection, set.AcrossHosts, set.ShuffleSteps, set.Pairings, set.Rounds, known(set.Seed, 0),
			known(set.Buffers, results.Unknown), set.CheckBuffers, set.GPUMemory, number(set.Timeout),
		},
	}
	for i, rank := range s.Ranks {
		d.Hosts, d.Nodes = append(d.Hosts, rank.Host), append(d.Nodes, known(rank.Node, ""))
		d.Cores = append(d.Cores, known(rank.Core, results.Unknown))
		d.NUMA = append(d.NUMA, known(rank.NUMA, results.Unknown))
		if rank.State != results.Active {
			d.Dropped = append(d.Dropped, dropped{i, rank.State.String(), rank.Reason})
		}
	}
	for _, node := range s.Job.Omitted {
		d.Omitted = append(d.Omitted, omitted{node.Node, node.Reason, node.Fault})
	}
	for _, index := range s.sweeps {
		one, err := describeSweep(s.Run, index)
		if err != nil {
			return nil, err
		}
		d.Sweeps = append(d.Sweeps, one)
	}
	return d, nil
}

func describeSweep(run *results.Run, index int) (sweep, error) {
	all, err := run.Summarize(index)
	if err != nil {
		return sweep{}, err
	}
	s := &run.Sweeps[index]
	lowest, average, highest := all.Times()
	d := sweep{
		Index: index, Mode: known(s.Mode, ""), Kernel: s.Kernel, MessageBytes: s.MessageBytes,
		Messages: known(s.Messages, results.Unknown),
		Warmup:   known(s.Warmup, results.Unknown), Batch: known(s.Batch, results.Unknown),
		Rail: s.Rail, Hosts: s.Hosts,
		times:    times{number(lowest), number(average), number(highest)},
		Measured: all.Measured, Failed: all.Failed, Untested: all.Untested(len(run.Ranks)),
		Retests: []retest{}, AllToAll: []allToAll{}, Adaptive: s.Adaptive, Verbs: describeVerbs(s.Verbs),
	}
	if run.Settings.Bisection && s.Pattern == results.Pairs {
		d.Bisection = number(run.BisectionBandwidth(index, average))
	}
	if run.Settings.Pairings > 0 && s.Pattern == results.Pairs {
		for _, rate := range s.PairingBandwidths() {
			d.Pairings = append(d.Pairings, number(rate))
		}
	}
	for _, r := range s.Retests {
		one := retest{r.From, r.Cell.To, number(r.First), nil, r.Cell.Status.String(), r.Cell.Cause.String(),
			r.Purpose.String()}
		if r.Cell.Status == results.OK {
			one.Again = new(number(r.Cell.Mean))
		}
		if r.Purpose == results.Slowest {
			d.Retests = append(d.Retests, one)
		} else {
			d.Probes = append(d.Probes, one)
		}
	}
	for _, a := range s.AllToAll {
		one := allToAll{a.After, a.MessageBytes, a.Ranks, nil, a.Failure}
		if a.Failure == "" {
			one.times = &times{number(a.Min), number(a.Avg), number(a.Max)}
		}
		d.AllToAll = append(d.AllToAll, one)
	}
	for _, device := range s.Devices {
		d.Devices = append(d.Devices, device.Name)
	}
	d.loads, err = describeLoads(run, index)
	return d, err
}
