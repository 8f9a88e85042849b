package model

// counted is a symptom whose level is a rate of events, and that sound flows have too, at a background rate.
type counted interface {
	symptom
	// events returns what a flow counted in how many trials.
	events(f *flow) (events, trials float64)
	setBackground(rate float64)
}

// searchCounts searches against a low background first, and again against that of the flows which no fault touches.
// A part that is taken for faulty by chance lowers that estimate, so it goes on while faults drop out.
func (s *Study) searchCounts(of counted) *search {
	background := func(x *search) (events, trials float64) {
		for i := range s.flows {
			if f := &s.flows[i]; x == nil || !x.touchesNarrow(f) {
				k, n := of.events(f)
				events, trials = events+k, trials+n
			}
		}
		return events, trials
	}
	of.setBackground(0)
	if events, _ := background(nil); events == 0 {
		return s.newSearch(of)
	}
	for x := s.search(of); ; {
		events, trials := background(x)
		// Few trials without an event do not show that there are none.
		of.setBackground((events + 1) / (trials + 1))
		before := x.count
		x = s.search(of)
		if x.count == 0 || x.count >= before {
			return x
		}
	}
}

// isNarrow reports whether a good part of the flows avoid a part.
func (s *Study) isNarrow(part int32) bool { return 4*len(s.visits[part]) <= 3*len(s.flows) }

// touchesNarrow reports whether a flow crosses the fault of a narrow part. A wider one is the background itself.
func (s *search) touchesNarrow(f *flow) bool {
	narrow := func(c crossing) bool { return s.faults[c.part] != nil && s.isNarrow(c.part) }
	return s.count > 0 && f.crosses(narrow)
}
