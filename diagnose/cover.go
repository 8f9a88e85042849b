package diagnose

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"linktest/diagnose/internal/cover"
	"linktest/diagnose/internal/model"
	"linktest/results"
)

// PlanCover returns the pairs of ranks for each step of a short sweep, such that the pairs of a step share no
// cable, and each direction of each cable is crossed by enough different pairs to single it out. It takes only
// pairs that are allowed, and the cables from the routes, or else from the sweep's Paths, which must all have the label
// that the sweep will use. It returns no steps if neither shows a cable. The run needs no cells.
func PlanCover(run *results.Run, sweep int, allowed func(a, b int) bool, opt Options) ([][][2]int, error) {
	if sweep < 0 || sweep >= len(run.Sweeps) {
		return nil, errors.New("the run has no such sweep")
	}
	c, err := newChecker(run, opt)
	if err != nil {
		return nil, err
	}
	flows := model.CoverFlows(c.input(sweep, c.Ends(&run.Sweeps[sweep])))
	flows = slices.DeleteFunc(flows, func(f cover.Flow) bool { return !allowed(f.Ranks[0], f.Ranks[1]) })
	if !slices.ContainsFunc(flows, func(f cover.Flow) bool { return len(f.Channels) > 0 }) {
		return nil, nil
	}
	var steps [][][2]int
	for _, step := range cover.Steps(flows) {
		pairs := make([][2]int, len(step))
		for i, f := range step {
			pairs[i] = f.Ranks
		}
		steps = append(steps, pairs)
	}
	return steps, nil
}

// noteCrossedCables notes whether the sweep crossed each known cable, if that was its purpose.
func (s *sweepChecker) noteCrossedCables() {
	if !s.sweep.Cover {
		return
	}
	for i, crossed := range s.a.Between.Covered() {
		id := s.cableSubject(s.a.Cables[i]).id
		s.crossed[id] = s.crossed[id] || crossed
	}
}

// cableCoverage says which cables a cover tested, and which it did not. It returns nil for other runs.
func (c *checker) cableCoverage() *Coverage {
	if len(c.crossed) == 0 {
		return nil
	}
	cables := &Coverage{Covered: []string{}, Missed: []string{}}
	for _, id := range slices.Sorted(maps.Keys(c.crossed)) {
		if c.crossed[id] {
			cables.Covered = append(cables.Covered, id)
		} else {
			cables.Missed = append(cables.Missed, id)
		}
	}
	return cables
}

func (c *checker) uncoveredCables() []item {
	cables := c.cableCoverage()
	if cables == nil || len(cables.Missed) == 0 {
		return nil
	}
	var missed []string
	for _, id := range cables.Missed {
		missed = append(missed, strings.ReplaceAll(strings.TrimPrefix(id, "cable:"), ",", " - "))
	}
	it := runItem("fabric:uncovered", KindFabric, remark,
		fmt.Sprintf("%d of %d known cables were not crossed in both directions", len(missed),
			len(missed)+len(cables.Covered)),
		"No route that was tried takes them. To test them, run on more of the fabric's hosts.")
	it.cite("They are " + list(missed) + ".")
	return []item{it}
}
