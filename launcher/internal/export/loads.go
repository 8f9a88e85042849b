package export

import (
	"linktest/internal/facts/load"
	"linktest/results"
)

// loads is what a sweep has beyond one stream between pairs. Each field appears only where it applies.
type loads struct {
	Pattern results.Pattern `json:"pattern,omitempty"`
	Beside  results.Load    `json:"beside,omitempty"`
	Streams int             `json:"streams,omitempty"`
	Senders int             `json:"senders,omitempty"`
	Window  number          `json:"window_s,omitempty"`

	Rings     []ringStep  `json:"rings,omitempty"`
	AllReduce []allReduce `json:"all_reduce,omitempty"`
	Incasts   []incast    `json:"incasts,omitempty"`
	Shares    []share     `json:"shares_by_distance,omitempty"`
	Rails     []railHost  `json:"rails_together,omitempty"`
	UnderLoad *underLoad  `json:"under_load,omitempty"`
	Tails     *trips      `json:"tails,omitempty"`
	GPUTests  []gpuTest   `json:"gpu_tests,omitempty"`
}

type flow struct {
	From int     `json:"from"`
	To   int32   `json:"to"`
	Rate *number `json:"bytes_per_s"` // null if it failed
}

type ringStep struct {
	Step    int    `json:"step"`
	Shuffle int    `json:"shuffle"` // 0 for the order of the ranks
	Slowest flow   `json:"slowest"` // what the ring sustains
	Median  number `json:"median_bytes_per_s"`
	Hops    []flow `json:"hops"`
}

type allReduce struct {
	MessageBytes int64 `json:"message_bytes"`
	Ranks        int   `json:"ranks"`
	Repeats      int   `json:"repeats"`
	*times
	Bus     number `json:"bus_bytes_per_s,omitempty"`
	Failure string `json:"failure,omitempty"`
}

type incast struct {
	Step     int               `json:"step"`
	Receiver int               `json:"receiver"`
	Total    number            `json:"bytes_per_s"`
	PortRate number            `json:"port_bytes_per_s"`
	Fairness number            `json:"fairness"` // Jain's index
	Resent   number            `json:"resent"`   // a share of the packets
	Counters map[string]uint64 `json:"counters"`
	Flows    []flow            `json:"flows"`
}

type share struct {
	Switches *int   `json:"switches"` // between sender and receiver in Slurm's tree
	Flows    int    `json:"flows"`
	OfEqual  number `json:"of_equal_share"` // their mean rate
}

type railHost struct {
	Rank     int    `json:"rank"`
	Partner  int    `json:"partner"` // its best
	Sending  bool   `json:"sending"` // else receiving
	Alone    number `json:"alone_bytes_per_s"`
	Together number `json:"together_bytes_per_s"`
}

type underLoad struct {
	Alone      *trips `json:"alone"`
	Loaded     *trips `json:"loaded"`
	MeanFactor number `json:"mean_factor"`
	TailFactor number `json:"p99_factor"`
	Load       number `json:"load_bytes_per_s"`
	Missing    int    `json:"missing"` // probes that got no time under load
}

type percentiles struct {
	P50  number `json:"p50_s"`
	P99  number `json:"p99_s"`
	P999 number `json:"p999_s"`
}

type trips struct {
	Count int64  `json:"round_trips"`
	Mean  number `json:"mean_s"` // a time is half a round trip
	percentiles
}

func percentilesOf(quantile func(share float64) float64) percentiles {
	at := func(percentile int) number { return number(quantile(load.Percentiles[percentile].Share)) }
	return percentiles{at(load.P50), at(load.P99), at(load.P999)}
}

func describeTrips(t *load.Trips) *trips {
	return &trips{t.Count(), number(t.Mean()), percentilesOf(t.Quantile)}
}

func describeFlows(flows ...load.Flow) []flow {
	described := make([]flow, len(flows))
	for i := range flows {
		f := &flows[i]
		described[i] = flow{From: f.From, To: f.To}
		if f.OK() {
			described[i].Rate = new(number(f.Rate))
		}
	}
	return described
}

func describeLoads(run *results.Run, index int) (loads, error) {
	s := &run.Sweeps[index]
	d := loads{Pattern: s.Pattern, Beside: s.Beside, Streams: s.Streams, Senders: s.Senders, Window: number(s.Window)}
	d.GPUTests = describeGPUTests(s.GPUTests)
	for _, a := range s.AllReduce {
		one := allReduce{MessageBytes: a.MessageBytes, Ranks: a.Ranks, Repeats: a.Repeats, Failure: a.Failure}
		if a.Failure == "" {
			one.times, one.Bus = &times{number(a.Min), number(a.Avg), number(a.Max)}, number(a.BusBandwidth(a.Max))
		}
		d.AllReduce = append(d.AllReduce, one)
	}
	var err error
	switch {
	case s.Pattern == results.Ring:
		err = d.addRings(run, index)
	case s.Pattern == results.Incast:
		err = d.addIncasts(run, index)
	case load.LeadsRails(run, index):
		err = d.addRails(run, index)
	case load.IsLoaded(s):
		err = d.addUnderLoad(run, index)
	case s.Tails:
		err = d.addTails(run, index)
	}
	return d, err
}

func (d *loads) addRings(run *results.Run, index int) error {
	rings, err := load.Rings(run, index)
	for _, r := range rings {
		slowest := describeFlows(r.Slowest)[0]
		d.Rings = append(d.Rings, ringStep{r.Step, r.Shuffle, slowest, number(r.Median), describeFlows(r.Hops...)})
	}
	return err
}

func (d *loads) addIncasts(run *results.Run, index int) error {
	incasts, err := load.Incasts(run, index)
	for _, in := range incasts {
		d.Incasts = append(d.Incasts, incast{in.Step, in.Receiver, number(in.Total), number(in.PortRate),
			number(in.Fairness), number(in.Resent), load.Counters(in), describeFlows(in.Flows...)})
	}
	for _, s := range load.SharesByDistance(incasts, load.SlurmDistance(run)) {
		d.Shares = append(d.Shares, share{known(s.Switches, results.Unknown), s.Flows, number(s.OfFair)})
	}
	return err
}

func (d *loads) addRails(run *results.Run, index int) error {
	rails, err := load.Together(run, index)
	if err != nil {
		return err
	}
	for _, h := range rails.Hosts {
		d.Rails = append(d.Rails, railHost{h.Rank, h.Partner, h.Sending, number(h.Alone), number(h.Together)})
	}
	return nil
}

func (d *loads) addUnderLoad(run *results.Run, index int) error {
	l, err := load.UnderLoad(run, index)
	if err != nil {
		return err
	}
	d.UnderLoad = &underLoad{describeTrips(&l.Alone), describeTrips(&l.Loaded),
		number(l.MeanFactor()), number(l.TailFactor()), number(l.Load), l.Missing}
	return nil
}

func (d *loads) addTails(run *results.Run, index int) error {
	tails, err := load.TailsOf(run, index, nil)
	if err != nil {
		return err
	}
	d.Tails = describeTrips(&tails.All)
	return nil
}
