package survey

// Mean is an average in the making.
type Mean struct {
	Sum   float64
	Count int64
}

// Add counts a value.
func (m *Mean) Add(value float64) { m.Sum += value; m.Count++ }

// Value returns the average, or NaN if nothing was counted.
func (m Mean) Value() float64 { return m.Sum / float64(m.Count) }

// Host is the cells in which a host's ranks took part, at either end.
type Host struct {
	Within, Across Mean // with ranks of the same host, and of others
	Failed         int64
}

// Hosts is a sweep condensed by host.
type Hosts struct {
	Grid  *Grid // the average between each two hosts; failed if any of their cells did
	Hosts []Host

	// The row of the grid that is being summed, and the columns that it has touched.
	from    int32
	row     []Mean
	touched []int32
}

func newHosts(count int) *Hosts {
	return &Hosts{Grid: NewGrid(count), Hosts: make([]Host, count), row: make([]Mean, count)}
}

// add counts a time. The cells of one host's ranks must come one after another.
func (h *Hosts) add(from, to int32, seconds float64) {
	if from != h.from {
		h.flush()
		h.from = from
	}
	if h.row[to].Count == 0 {
		h.touched = append(h.touched, to)
	}
	h.row[to].Add(seconds)
}

func (h *Hosts) fail(from, to int32) {
	h.Grid.Fail(from, to)
	h.Hosts[from].Failed++
	if to != from {
		h.Hosts[to].Failed++
	}
}

func (h *Hosts) flush() {
	for _, to := range h.touched {
		pair := h.row[to]
		h.Grid.Raise(h.from, to, pair.Value())
		if to == h.from {
			h.Hosts[to].Within = pair
		} else {
			for _, end := range []*Mean{&h.Hosts[h.from].Across, &h.Hosts[to].Across} {
				end.Sum += pair.Sum
				end.Count += pair.Count
			}
		}
		h.row[to] = Mean{}
	}
	h.touched = h.touched[:0]
}
