package kernels

import (
	"cmp"
	"encoding/binary"
	"hash/crc32"
	"slices"
	"time"

	"linktest/kernels/internal/loop"
	"linktest/results"
)

const (
	// cellHorizon is about how long a cell's streams take to run out, and the longest round trip that they can fill.
	cellHorizon = 100 * time.Millisecond

	// A stream may be ahead by a share of its messages, or by some times the least. That is what may lie
	// in the receiver's socket when the clock starts, so several times as much is timed.
	aheadShare    = 8
	aheadTimes    = 4
	timedPerAhead = 4
)

// Streams is a Link whose cells run over several links to the partner, with the same methods.
// The follower counts what arrives on all of them, and tells the leader.
type Streams struct {
	bundle *Bundle
	lower  bool // this rank's number is below the partner's
}

// Streams returns the link for one meeting of own rank with a partner, in which cells of this test are timed.
func (l *Link) Streams(t Test, own, partner int, spare []int32) *Streams {
	end := End{Link: l, Peer: partner, Sends: own < partner, Label: l.label, Streams: t.Links()}
	return &Streams{bundle: NewBundle([]End{end}, spare), lower: own < partner}
}

// Offer is as for a Link. The partner is the one that was named before.
func (s *Streams) Offer(id uint64, _ int, _ bool, largest int64) (offer []byte, eager bool, _ *Failure) {
	for _, one := range s.bundle.Offer(id, largest)[0] {
		offer = append(binary.AppendUvarint(offer, uint64(len(one))), one...)
	}
	return offer, false, s.bundle.firstFailure()
}

// Connect is as for a Link.
func (s *Streams) Connect(offer []byte) *Failure {
	var offers [][]byte
	for len(offer) > 0 {
		length, n := binary.Uvarint(offer)
		if n <= 0 || length > uint64(len(offer)-n) {
			return &Failure{Cause: results.Broken, Detail: "the partner's offer is malformed"}
		}
		offers = append(offers, offer[n:][:length])
		offer = offer[n:][length:]
	}
	s.bundle.Connect([][][]byte{offers})
	return s.bundle.firstFailure()
}

// Disconnect is as for a Link.
func (s *Streams) Disconnect(clean bool) { s.bundle.Disconnect(clean) }

// Abort is as for a Link.
func (s *Streams) Abort(on bool) { s.bundle.Abort(on) }

// Idler is as for a Link.
func (s *Streams) Idler() func() { return s.bundle.Idler() }

// Packets is as for a Link, summed over the streams.
func (s *Streams) Packets() results.Packets { return s.bundle.Packets(0) }

// Flow is as for a Link, of the first stream.
func (s *Streams) Flow() (Flow, bool) { return s.bundle.Flow(0) }

// summary is a cell as it travels in a note. Its CRC-32 follows it.
type summary struct {
	Samples                int32
	Mean, StdDev, Min, Max float32
}

// Lead is as for a Link.
func (s *Streams) Lead(t Test) (cell results.Cell, damage string, _ *Failure) {
	s.start(t, true)
	if failure := s.runOut(t); failure != nil {
		return cell, "", failure
	}
	first := s.bundle.streams[0]
	note, err := first.loop.Hear(s.limit(t))
	if err != nil {
		return cell, "", first.exchangeFailure(err)
	}
	cell, intact := readSummary(note)
	if !intact {
		return results.Cell{}, "", first.exchangeFailure(loop.ErrGarbled)
	}
	damage, failure := s.check(t, func(l *Link, checked Test) (string, *Failure) {
		_, damage, failure := l.Lead(checked)
		return damage, failure
	})
	return cell, damage, failure
}

// Follow is as for a Link.
func (s *Streams) Follow(t Test) (damage string, _ *Failure) {
	cell := s.time(t, s.start(t, false))
	s.bundle.pump.Finish()
	if failure := s.runOut(t); failure != nil {
		return "", failure
	}
	first := s.bundle.streams[0]
	if err := first.loop.Tell(writeSummary(cell)); err != nil {
		return "", first.exchangeFailure(err)
	}
	return s.check(t, (*Link).Follow)
}

// start sets the streams going, and returns how many messages each may be ahead. In the bidirectional kernel
// half of them go each way, and the same half whoever leads.
func (s *Streams) start(t Test, leads bool) (ahead int) {
	rule := creditRule(t, cellHorizon)
	rule.Most = min(rule.Most, max(aheadTimes*rule.Least, t.Messages/aheadShare))
	streams := s.bundle.streams
	s.bundle.startPump(t.unchecked(), rule, true, func(one *stream) loop.Role {
		if t.Kernel == results.Bidirectional {
			return roleOf(s.lower == (slices.Index(streams, one) < len(streams)/2))
		}
		return roleOf(leads)
	})
	return rule.Most
}

// limit is when a cell is too slow. Its streams must run out, each with two messages at least.
func (s *Streams) limit(t Test) time.Duration { return 4 * (t.Cap + s.bundle.timeout) }

func (s *Streams) runOut(t Test) *Failure {
	b := s.bundle
	defer b.stopPump()
	// A stream that has failed never says that the cell is over.
	for stall := b.newStall(); b.reading.Running > 0 && b.firstFailure() == nil; {
		b.work(never)
		s.giveUpIfDue(t, stall)
	}
	return b.firstFailure()
}

func (s *Streams) giveUpIfDue(t Test, stall *stall) {
	b := s.bundle
	if err := stall.check(b.reading.Moved); err != nil {
		b.failRunning(err)
	} else if b.reading.Elapsed > s.limit(t) {
		b.failRunning(loop.ErrOverdue)
	}
}

// time takes samples of the time that a message needs, until each stream has had its messages on average, or the cap.
func (s *Streams) time(t Test, ahead int) results.Cell {
	b := s.bundle
	size := max(t.Bytes, 1)
	round := size * int64(len(b.streams)) // a message on each stream
	stall := b.newStall()
	// await returns once so many rounds have arrived, or the time is up and something has.
	await := func(rounds int, until time.Duration) bool {
		from := b.reading.Bytes
		goal := from + min(int64(rounds), (never-from)/round)*round
		for b.firstFailure() == nil && b.reading.Running > 0 {
			if b.reading.Bytes >= goal || b.reading.Elapsed >= until && b.reading.Bytes > from {
				return true
			}
			b.work(goal)
			s.giveUpIfDue(t, stall)
		}
		return false
	}
	var sum samples
	sound := await(max(t.Warmup, 1), t.Cap/4)
	messages := max(t.Messages, timedPerAhead*ahead)
	batch := max(t.unchecked().Batch(), timedPerAhead*ahead)
	for left := messages / batch; left > 0 && sound; left-- {
		before := b.reading
		sound = await(batch, t.Cap)
		if !sound {
			break
		}
		weight := float64(b.reading.Bytes-before.Bytes) / float64(size)
		sum.addOne((b.reading.Elapsed-before.Elapsed).Seconds()/weight, weight)
		if b.reading.Elapsed >= t.Cap {
			break
		}
	}
	return sum.cell()
}

// check sends the test's number of messages once more, over one stream after the other, and verifies each.
// That cannot be done while all streams run, since verifying stops the clock.
func (s *Streams) check(t Test, run func(*Link, Test) (string, *Failure)) (damage string, failure *Failure) {
	if !t.Check {
		return "", nil
	}
	streams := s.bundle.streams
	t.Cap /= time.Duration(len(streams))
	t = t.checkOfStream()
	for _, one := range streams {
		var found string
		found, failure = run(one.Link, t)
		damage = cmp.Or(damage, found)
		if failure != nil {
			break
		}
	}
	return damage, failure
}

func writeSummary(c results.Cell) (note loop.Note) {
	n, _ := binary.Encode(note[:], binary.LittleEndian, // it fits
		summary{c.Samples, float32(c.Mean), float32(c.StdDev), float32(c.Min), float32(c.Max)})
	binary.LittleEndian.PutUint32(note[n:], crc32.ChecksumIEEE(note[:n]))
	return note
}

func readSummary(note loop.Note) (cell results.Cell, intact bool) {
	var s summary
	n, _ := binary.Decode(note[:], binary.LittleEndian, &s) // likewise
	cell = results.Cell{Samples: s.Samples, Mean: float64(s.Mean), StdDev: float64(s.StdDev),
		Min: float64(s.Min), Max: float64(s.Max)}
	return cell, binary.LittleEndian.Uint32(note[n:]) == crc32.ChecksumIEEE(note[:n])
}
