package payload

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/fxamacker/cbor/v2"

	"linktest/internal/base/class"
	"linktest/results"
)

// head is the first record of the journal: a Run without the lists that have
// records of their own, which the fields of type elsewhere hide.
type head struct {
	Format int
	results.Run
	Sweeps []sweepHead

	Ranks, Hosts, Samples, Warnings, Written, Complete, Stopped elsewhere `cbor:",omitempty"`
}

type sweepHead struct {
	results.Sweep
	Devices, Steps, Retests, Paths, Probes, AllToAll, Rises, AllReduce, GPUTests elsewhere `cbor:",omitempty"`
}

type elsewhere = *struct{}

// StateChange is news of how a rank fares.
type StateChange struct {
	Rank   int
	State  results.State
	Reason string
	Outage results.Outage // zero if it is as it was
}

// Progress ends each checkpoint of the journal.
type Progress struct {
	Written  time.Time
	Closed   bool   `cbor:",omitempty"`
	Complete bool   `cbor:",omitempty"`
	Stopped  string `cbor:",omitempty"`
	Cells    int64  `cbor:",omitempty"` // in all streams, once closed
}

// Run begins the journal with all of a run but its cells and its progress.
func (e *Encoder) Run(run *results.Run) {
	h := head{Format: Version, Run: *run}
	for _, sweep := range run.Sweeps {
		h.Sweeps = append(h.Sweeps, sweepHead{Sweep: sweep})
	}
	e.record(kindRun, h)
	addTable(e, kindRanks, 0, 0, run.Ranks)
	e.flushJournal()
	e.inventory(run.Hosts)
	for i, sweep := range run.Sweeps {
		same := slices.IndexFunc(run.Sweeps[:i], func(s results.Sweep) bool { return slices.Equal(s.Devices, sweep.Devices) })
		if same >= 0 && len(sweep.Devices) > 0 {
			e.record(kindDevices, table{Sweep: i, SameAs: &same})
		} else {
			addTable(e, kindDevices, i, 0, sweep.Devices)
		}
	}
	for i := range run.Sweeps {
		e.Sweep(i, 0, &run.Sweeps[i])
	}
	e.Hosts(run.Samples, nil)
}

// Sweep adds steps, of which the first has the given index, and the rows of its other lists.
func (e *Encoder) Sweep(sweep, firstStep int, news *results.Sweep) {
	addTable(e, kindSteps, sweep, firstStep, news.Steps)
	addTable(e, kindRetests, sweep, 0, news.Retests)
	addTable(e, kindAllToAll, sweep, 0, news.AllToAll)
	addTable(e, kindPaths, sweep, 0, news.Paths)
	addTable(e, kindProbes, sweep, 0, news.Probes)
	addTable(e, kindRises, sweep, 0, news.Rises)
	addTable(e, kindAllReduce, sweep, 0, news.AllReduce)
	addTable(e, kindGPUTests, sweep, 0, news.GPUTests)
}

// Hosts adds what happened to hosts and ranks.
func (e *Encoder) Hosts(samples []results.HostSample, states []StateChange) {
	addTable(e, kindSamples, 0, 0, samples)
	addTable(e, kindStates, 0, 0, states)
}

// Progress adds the record that ends a checkpoint.
func (e *Encoder) Progress(p Progress) { e.record(kindProgress, p) }

func addTable[T any](e *Encoder, k kind, sweep, first int, rows []T) {
	for some := range slices.Chunk(rows, maxTableRows) {
		columns, err := columnsOf(some)
		e.fail(err)
		e.record(k, table{Sweep: sweep, First: first, Rows: len(some), Columns: columns})
		first += len(some)
	}
}

func (e *Encoder) record(k kind, value any) {
	body, err := marshal(value)
	e.fail(err)
	e.records = append(appendRecordHead(e.records, k, len(body)), body...)
	if len(e.records) >= 1<<18 {
		e.flushJournal()
	}
}

// replay rebuilds a run from its journal.
type replay struct {
	mode     cbor.DecMode
	ranks    int
	budget   int64 // bytes that the journal may still unfold to
	run      *results.Run
	progress Progress
	hardware []*results.Hardware
}

func (r *replay) spend(bytes int) error {
	r.budget -= int64(bytes)
	if r.budget < 0 {
		return fmt.Errorf("the journal unfolds to more than %d MiB and %d times the size of the file", journalAllowance>>20, journalExpansion)
	}
	return nil
}

func (r *replay) frame(data []byte) error {
	if err := r.spend(len(data)); err != nil {
		return err
	}
	for rec, err := range records(data) {
		switch {
		case err != nil:
		case (rec.kind == kindRun) != (r.run == nil) || rec.kind == kindCells || rec.kind == kindTails:
			err = errors.New("a record is out of place")
		case rec.kind == kindRun:
			err = r.head(rec.body)
		case rec.kind == kindProgress:
			err = r.mode.Unmarshal(rec.body, &r.progress)
		default:
			err = r.table(rec)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (r *replay) head(body []byte) error {
	var version struct{ Format int }
	if err := r.mode.Unmarshal(body, &version); err != nil {
		return err
	}
	if version.Format != Version {
		return class.With(ErrNewer,
			fmt.Errorf("the file has format %d, and this release of linktest reads format %d", version.Format, Version))
	}
	var h head
	if err := r.mode.Unmarshal(body, &h); err != nil {
		return err
	}
	run := h.Run
	for _, sweep := range h.Sweeps {
		run.Sweeps = append(run.Sweeps, sweep.Sweep)
	}
	if len(run.Sweeps) > MaxSweeps || uint(run.Settings.Split) > uint(r.ranks) && run.Settings.Bisection {
		return errMalformed
	}
	run.Ranks = make([]results.Rank, 0, r.ranks)
	r.run = &run
	return nil
}

func (r *replay) table(rec record) (err error) {
	var t table
	if err := r.mode.Unmarshal(rec.body, &t); err != nil {
		return err
	}
	if t.Rows < 0 || t.Rows > maxTableRows {
		return errMalformed
	}
	const rowBytes = 128 // in memory, roughly
	if err := r.spend(t.Rows * rowBytes); err != nil {
		return err
	}
	run := r.run
	switch rec.kind {
	case kindRanks:
		if t.First != len(run.Ranks) || t.First+t.Rows > r.ranks {
			return errors.New("the list of ranks does not match the container")
		}
		run.Ranks, err = appendRows(run.Ranks, &t, r.mode)
	case kindHardware, kindHosts:
		err = r.inventory(rec.kind, &t)
	case kindSamples:
		run.Samples, err = appendValid(run.Samples, &t, r.mode, func(s results.HostSample) bool { return uint(s.Rank) < uint(r.ranks) })
	case kindStates:
		var states []StateChange
		states, err = appendValid(states, &t, r.mode, func(s StateChange) bool { return uint(s.Rank) < uint(len(run.Ranks)) })
		for _, s := range states {
			run.Ranks[s.Rank].State, run.Ranks[s.Rank].Reason = s.State, s.Reason
			run.Ranks[s.Rank].Outage = cmp.Or(s.Outage, run.Ranks[s.Rank].Outage)
		}
	default:
		err = r.sweepTable(rec.kind, &t)
	}
	return err
}

func (r *replay) sweepTable(k kind, t *table) (err error) {
	if uint(t.Sweep) >= uint(len(r.run.Sweeps)) {
		return errMalformed
	}
	sweep := &r.run.Sweeps[t.Sweep]
	// Devices and steps are found by index, so those that follow a lost frame are left out.
	switch {
	case k == kindDevices && t.SameAs != nil:
		if uint(*t.SameAs) >= uint(t.Sweep) {
			return errMalformed
		}
		sweep.Devices = slices.Clip(r.run.Sweeps[*t.SameAs].Devices)
	case k == kindDevices && t.First == len(sweep.Devices):
		if sweep.Devices == nil {
			sweep.Devices = make([]results.Device, 0, r.ranks)
			if err := r.spend(r.ranks * 16); err != nil {
				return err
			}
		}
		sweep.Devices, err = appendRows(sweep.Devices, t, r.mode)
	case k == kindSteps && t.First == len(sweep.Steps):
		sweep.Steps, err = appendRows(sweep.Steps, t, r.mode)
	case k == kindRetests:
		sweep.Retests, err = appendValid(sweep.Retests, t, r.mode, func(re results.Retest) bool {
			return uint(re.From) < uint(r.ranks) && uint(re.Cell.To) < uint(r.ranks)
		})
	case k == kindPaths:
		sweep.Paths, err = appendValid(sweep.Paths, t, r.mode, func(p results.Path) bool {
			return uint(p.From) < uint(r.ranks) && uint(p.To) < uint(r.ranks)
		})
	case k == kindProbes:
		sweep.Probes, err = appendValid(sweep.Probes, t, r.mode, func(p results.Probe) bool {
			return uint(p.From) < uint(r.ranks) && uint(p.To) < uint(r.ranks)
		})
	case k == kindRises:
		sweep.Rises, err = appendValid(sweep.Rises, t, r.mode, func(rise results.Rise) bool {
			return uint(rise.Rank) < uint(r.ranks)
		})
	case k == kindGPUTests:
		if err := r.spendOnLists(t); err != nil {
			return err
		}
		sweep.GPUTests, err = appendValid(sweep.GPUTests, t, r.mode, func(test results.GPUTest) bool {
			return uint(test.Rank) < uint(r.ranks)
		})
	case k == kindAllReduce:
		sweep.AllReduce, err = appendRows(sweep.AllReduce, t, r.mode)
	case k == kindAllToAll:
		sweep.AllToAll, err = appendRows(sweep.AllToAll, t, r.mode)
	}
	return err
}

func appendValid[T any](dst []T, t *table, mode cbor.DecMode, valid func(T) bool) ([]T, error) {
	grown, err := appendRows(dst, t, mode)
	for _, row := range grown[len(dst):] {
		if !valid(row) {
			return dst, errors.New("a record names a rank that the run does not have")
		}
	}
	return grown, err
}
