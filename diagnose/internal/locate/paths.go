package locate

import "slices"

// part is something on a cell's path, in one direction or both: three times the thing's number, plus a Side.
type part int32

func (p part) thing() int { return int(p / 3) }
func (p part) side() Side { return Side(p % 3) }

// paths numbers the things that cells pass: cables, then ends, uplinks, the groups'
// switches and the routes' upper switches. Of two that no cell tells apart, the earlier is named.
type paths struct {
	*field
	ends, uplinks, tops, switches, things int // where each sort begins, and the last ends
	passed                                []part
}

func (f *field) newPaths() *paths {
	p := &paths{field: f}
	if f.routed {
		p.ends, p.things = len(f.Router.Lanes)/2, len(f.Router.Map.Switches)
	}
	p.uplinks = p.ends + len(f.Ends)
	p.tops = p.uplinks + len(f.Layout.Groups)
	p.switches = p.tops + len(f.Layout.Groups)
	p.things += p.switches
	return p
}

// of returns the parts that a cell passes, each once. The next call overwrites them.
func (p *paths) of(e *edge) []part {
	p.passed = p.passed[:0]
	from, to := p.endOf[e.from], p.endOf[e.to]
	out, in := Both, Both
	if p.oneWay {
		out, in = Out, In
	}
	if p.routed {
		p.lanes, _ = p.route(p.lanes[:0], from, to)
		for _, lane := range p.lanes {
			p.pass(int(lane/2), Out+Side(lane%2))
			if next := p.Router.Lanes[lane].To; p.Layout.Level(next) > 0 {
				p.pass(p.switches+next, Both)
			}
		}
	}
	p.pass(p.ends+int(from), out)
	p.pass(p.ends+int(to), in)
	for _, groupOf := range p.Layout.Levels {
		g, h := groupOf[from], groupOf[to]
		p.passGroup(g, g != h, out)
		if p.passGroup(h, g != h, in); g == h && g >= 0 {
			break
		}
	}
	return p.passed
}

func (p *paths) passGroup(g int32, leaves bool, side Side) {
	if g < 0 || len(p.Layout.Groups[g].Ends) < 2 {
		return
	}
	if leaves {
		p.pass(p.uplinks+int(g), side)
	}
	if !p.routed || p.Layout.Groups[g].Level == 0 {
		p.pass(p.tops+int(g), Both)
	}
}

func (p *paths) pass(thing int, side Side) {
	for _, s := range [2]Side{Both, side} {
		if at := part(3*thing + int(s)); !slices.Contains(p.passed, at) {
			p.passed = append(p.passed, at)
		}
	}
}

func (p *paths) isUplink(at part) bool { return at.thing() >= p.uplinks && at.thing() < p.tops }

// suspect returns a new suspect that stands for a part.
func (p *paths) suspect(at part) *Suspect {
	switch thing, side := at.thing(), at.side(); {
	case thing < p.ends && side == Both:
		return &Suspect{Shape: ACable, Lane: int32(2 * thing)}
	case thing < p.ends:
		return &Suspect{Shape: ACable, Lane: int32(2*thing) + int32(side-Out), Side: Out}
	case thing < p.uplinks:
		return &Suspect{Shape: AnEnd, Ends: []int32{int32(thing - p.ends)}, Side: side}
	case thing < p.tops:
		return &Suspect{Shape: AnUplink, Groups: []int{thing - p.uplinks}, Side: side}
	case thing < p.switches:
		return &Suspect{Shape: ASwitch, Groups: []int{thing - p.tops}}
	default:
		return &Suspect{Shape: ASwitch, Switch: thing - p.switches}
	}
}
