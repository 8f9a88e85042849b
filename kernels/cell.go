package kernels

import (
	"errors"
	"math"
	"time"

	"linktest/kernels/internal/loop"
	"linktest/results"
)

// A cell runs in legs, each one call of the C loop. Between legs the clock
// stands still: that is where buffers are verified and the time cap is applied.

// Lead times a cell while the partner calls Follow. Damage describes data that
// arrived wrong at this side; the link is still usable then. After a failure it
// is not, and the cell holds what was measured before.
func (l *Link) Lead(t Test) (cell results.Cell, damage string, _ *Failure) {
	l.begin(t)
	check := l.checker(t, !t.Kernel.Streams())
	pace := pacer{test: t, start: time.Now()}
	var sum samples
	if t.Tails {
		sum.tail = new(results.Histogram)
	}
	err := check.prepare()
	for err == nil {
		messages, timed := pace.next()
		var stamps []int64
		// A leg is planned to take a quarter of the cap, but one message may need longer.
		if stamps, err = l.loop.Lead(messages, t.patience(), 2*t.Cap+2*l.timeout+t.patience()); err != nil || messages == 0 {
			break
		}
		pace.record(messages, timed, time.Duration(stamps[len(stamps)-1]-stamps[0]))
		if timed {
			sum.add(t, messages, stamps)
		}
		err = check.after(messages)
	}
	return sum.cell(), check.damage, l.exchangeFailure(err)
}

// Follow is the other side of Lead.
func (l *Link) Follow(t Test) (damage string, _ *Failure) {
	l.begin(t)
	check := l.checker(t, true)
	err := check.prepare()
	for err == nil {
		var messages int
		if messages, err = l.loop.Follow(t.patience()); err != nil || messages == 0 {
			break
		}
		err = check.after(messages)
	}
	return check.damage, l.exchangeFailure(err)
}

// patience is how long the partner may take to verify a leg, at a lowly 50 MB/s.
func (t Test) patience() time.Duration {
	if !t.Check {
		return 0
	}
	return time.Duration(t.Bytes*int64(t.slots())) * 20 * time.Nanosecond
}

// checker verifies a cell's messages leg by leg.
type checker struct {
	*Buffers
	test    Test
	on      bool
	tainted bool
	done    int
	damage  string
}

func (l *Link) checker(t Test, receives bool) checker {
	return checker{Buffers: l.buffers, test: t, on: t.Check && receives, tainted: l.Tainted()}
}

func (c *checker) prepare() error {
	if !c.on {
		return nil
	}
	if c.tainted {
		return errors.New("cannot check the data: a failed link may still write into the buffers, " +
			"and there is no memory for new ones")
	}
	return c.spoil(c.test, 0, c.test.slots())
}

func (c *checker) after(messages int) error {
	if !c.on || c.damage != "" {
		return nil
	}
	var err error
	if c.damage, err = c.verify(c.test, c.done, min(messages, c.test.slots())); err != nil {
		return err
	}
	c.done += messages
	if c.done == c.test.Warmup+c.test.Messages {
		return nil
	}
	return c.spoil(c.test, c.done-messages+c.test.slots(), min(messages, c.test.slots()))
}

// pacer cuts a cell into legs that keep it within its cap.
type pacer struct {
	test        Test
	start       time.Time
	warm, timed int           // messages done
	each        time.Duration // per message in the last leg
}

// next returns the next leg; no messages when the cell is over.
func (p *pacer) next() (messages int, timed bool) {
	t, spent := p.test, time.Since(p.start)
	// A shaped link lets a first burst through at full speed, so trust in the pace grows by steps.
	limit := max(min(int(t.Cap/4/max(p.each, 1)), 64*(p.warm+p.timed), loop.MaxSamples*t.Batch()), 1)
	if t.Check {
		limit = min(limit, t.slots())
	}
	if p.warm < t.Warmup && p.timed == 0 && spent < t.Cap/4 {
		return min(t.Warmup-p.warm, limit), false
	}
	if p.timed > 0 && spent >= t.Cap {
		return 0, true
	}
	if limit > t.Batch() {
		limit -= limit % t.Batch()
	}
	return min(t.Messages-p.timed, limit), true
}

func (p *pacer) record(messages int, timed bool, elapsed time.Duration) {
	p.each = elapsed / time.Duration(messages)
	if timed {
		p.timed += messages
	} else {
		p.warm += messages
	}
}

// samples gathers the time of one message over batches. A short batch weighs
// less, so that the mean is the elapsed time over the number of messages.
type samples struct {
	count           int32
	weight          float64
	mean, squares   float64
	lowest, highest float64
	tail            *results.Histogram // nil if none is wanted
}

func (s *samples) add(t Test, messages int, stamps []int64) {
	trips := 2.0
	if t.Kernel.Streams() {
		trips = 1
	}
	batch := t.Batch()
	for i := 1; i < len(stamps); i++ {
		weight := float64(min(messages, batch))
		messages -= batch
		seconds := float64(max(stamps[i]-stamps[i-1], 1)) * 1e-9 / (trips * weight)
		s.addOne(seconds, weight)
		if s.tail != nil {
			s.tail.Add(seconds)
		}
	}
}

// addOne adds a sample of so many messages.
func (s *samples) addOne(seconds, weight float64) {
	if s.count == 0 {
		s.lowest = seconds
	}
	s.count++
	s.weight += weight
	delta := seconds - s.mean
	s.mean += delta * weight / s.weight
	s.squares += weight * delta * (seconds - s.mean)
	s.lowest, s.highest = min(s.lowest, seconds), max(s.highest, seconds)
}

func (s *samples) cell() results.Cell {
	cell := results.Cell{Samples: s.count, Mean: min(max(s.mean, s.lowest), s.highest), Min: s.lowest, Max: s.highest}
	cell.Tail = s.tail
	if n := float64(s.count); n > 1 {
		cell.StdDev = math.Sqrt(max(s.squares, 0) / s.weight * n / (n - 1))
	}
	return cell
}
