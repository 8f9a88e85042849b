package results

import (
	"encoding/binary"
	"errors"
	"math"
	"slices"
)

// Bucket b of a histogram holds the times from 2^(b/32) ns to 2^((b+1)/32) ns, so its middle is good to 1.1%.
// The first and the last also hold all that lies beyond them.
const (
	bucketsPerOctave = 32
	bucketCount      = 40 * bucketsPerOctave // up to 18 minutes
	shortestTime     = 1e-9

	maxBucketFill = 1 << 52 // so that the sum of all buckets does not overflow
)

// Histogram counts times. Merging histograms loses nothing. Its zero value is empty, and so is a nil one.
type Histogram struct {
	buckets []bucket // those that are not empty, in rising order
}

type bucket struct {
	index int
	count uint64
}

// Add counts one time, in seconds.
func (h *Histogram) Add(seconds float64) {
	index := 0
	if seconds > shortestTime {
		index = int(min(bucketsPerOctave*math.Log2(seconds/shortestTime), bucketCount-1))
	}
	h.add(bucket{index, 1})
}

func (h *Histogram) add(b bucket) {
	at, found := slices.BinarySearchFunc(h.buckets, b.index, func(own bucket, index int) int {
		return own.index - index
	})
	if found {
		h.buckets[at].count = min(h.buckets[at].count+b.count, maxBucketFill)
	} else {
		h.buckets = slices.Insert(h.buckets, at, b)
	}
}

func (h *Histogram) filled() []bucket {
	if h == nil {
		return nil
	}
	return h.buckets
}

// Merge adds the times of another histogram.
func (h *Histogram) Merge(other *Histogram) { h.MergeWeighted(other, 1) }

// MergeWeighted adds each time of another histogram so many times, which must be one or more.
func (h *Histogram) MergeWeighted(other *Histogram, weight uint64) {
	for _, b := range other.filled() {
		h.add(bucket{b.index, min(b.count, maxBucketFill/weight) * weight})
	}
}

// Count returns the number of times.
func (h *Histogram) Count() int64 {
	var total uint64
	for _, b := range h.filled() {
		total += b.count
	}
	return int64(total)
}

// Quantile returns the least time that this share of the times does not exceed: 0.99 gives the 99th percentile.
// It is good to 1.1%, and NaN for an empty histogram.
func (h *Histogram) Quantile(share float64) float64 {
	const rounding = 1 - 1e-12 // keeps 0.999 of 1,000 from coming out above 999
	wanted := share * float64(h.Count()) * rounding
	var seen uint64
	for _, b := range h.filled() {
		seen += b.count
		if float64(seen) >= wanted {
			return shortestTime * math.Exp2((float64(b.index)+0.5)/bucketsPerOctave)
		}
	}
	return math.NaN()
}

// MarshalBinary returns two varints for each bucket that is not empty:
// the number of empty ones that were skipped, and its count.
func (h *Histogram) MarshalBinary() ([]byte, error) {
	var data []byte
	next := 0
	for _, b := range h.filled() {
		data = binary.AppendUvarint(data, uint64(b.index-next))
		data = binary.AppendUvarint(data, b.count)
		next = b.index + 1
	}
	return data, nil
}

// UnmarshalBinary reads what MarshalBinary wrote.
func (h *Histogram) UnmarshalBinary(data []byte) error {
	malformed := errors.New("a histogram is malformed")
	h.buckets = make([]bucket, 0, min(len(data)/2, bucketCount))
	for next := 0; len(data) > 0; {
		skipped, n := binary.Uvarint(data)
		if n <= 0 || skipped >= uint64(bucketCount-next) {
			return malformed
		}
		count, m := binary.Uvarint(data[n:])
		if m <= 0 || count == 0 || count > maxBucketFill {
			return malformed
		}
		next += int(skipped) + 1
		h.buckets = append(h.buckets, bucket{next - 1, count})
		data = data[n+m:]
	}
	return nil
}

// Quantile is that of the cell's Tail, kept within its minimum and maximum. It is NaN for a cell without one.
func (c *Cell) Quantile(share float64) float64 {
	return min(max(c.Tail.Quantile(share), c.Min), c.Max)
}
