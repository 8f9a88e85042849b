package fabric

// SlowCable is one that came up at a lower speed than a neighbour.
type SlowCable struct {
	Cable
	Link, Neighbour Link
}

// UnderRate returns the cables in use whose nominal rate is lower by a factor than that of others
// between the same levels.
func (l *Layout) UnderRate(factor float64) []SlowCable {
	if l.Map == nil || !l.Map.Cabled {
		return nil
	}
	var slow []SlowCable
	for from, s := range l.Map.Switches {
		for _, link := range s.Links {
			inUse := l.Level(from) >= 0 && l.Level(link.Peer) >= 0
			if !inUse || from > link.Peer || link.Rate == 0 {
				continue
			}
			// An old switch has only slow cables, so both ends must have a faster one.
			neighbour, other := l.fastestLink(from, l.Level(link.Peer)), l.fastestLink(link.Peer, l.Level(from))
			if other.Rate < neighbour.Rate {
				neighbour = other
			}
			if link.Rate*factor < neighbour.Rate {
				slow = append(slow, SlowCable{l.Map.Cable(from, link), link, neighbour})
			}
		}
	}
	return slow
}

// fastestLink returns that from a switch to a level.
func (l *Layout) fastestLink(from, level int) Link {
	var best Link
	for _, link := range l.Map.Switches[from].Links {
		if l.Level(link.Peer) == level && link.Rate > best.Rate {
			best = link
		}
	}
	return best
}
