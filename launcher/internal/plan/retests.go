package plan

import "time"

// The shares of a run's time, each as one part in so many.
const (
	retestsOfSweeps = 4  // that retests may add to one iteration, if that is more than --retest-time
	retestsOfBudget = 7  // that is kept for them at least
	mostKept        = 3  // of a budget or a time limit
	reportOfBudget  = 20 // for the verdict and the report
)

// RetestBound returns the most time that retests and their traces take, after sweeps of which one iteration took so long.
func (p *Plan) RetestBound(sweeps time.Duration) time.Duration {
	return max(p.p.RetestTime, sweeps/retestsOfSweeps)
}

// EndOfRetests returns how much of the budget is spent when the retests end at the latest.
func (p *Plan) EndOfRetests() time.Duration { return p.p.Budget - p.p.Budget/reportOfBudget }

// EndOfSweeps is the same for the sweeps.
func (p *Plan) EndOfSweeps() time.Duration {
	return p.EndOfRetests() - p.kept(max(p.p.RetestTime, p.p.Budget/retestsOfBudget), p.p.Budget)
}

// RetestsBeforeLimit returns how much of the time until a job's limit is kept for the retests.
func (p *Plan) RetestsBeforeLimit(left time.Duration) time.Duration {
	return p.kept(p.p.RetestTime, left)
}

func (p *Plan) kept(wanted, of time.Duration) time.Duration {
	if p.p.Retests == 0 {
		return 0
	}
	return min(wanted, of/mostKept)
}
