package drain

import (
	"slices"

	"linktest/diagnose"
	"linktest/results"
)

// witnesses is how many healthy hosts must bear a finding out. One alone could be the one at fault.
const witnesses = 2

// isBroken reports whether a fault is of one host that is unreachable, flapping or short of a port.
func isBroken(f *diagnose.Finding) bool {
	ownLink := f.Kind == diagnose.KindHost && (f.Cause == diagnose.CauseFlapping || f.Cause == diagnose.CauseDown)
	return len(f.Hosts) == 1 && (ownLink || f.Kind == diagnose.KindUnreachable)
}

// doubtAbout says why a broken host is not confirmed, if it is not. No retest can time such a
// host, so it is confirmed by its own word, or by failing with healthy hosts and working with none.
func doubtAbout(f *diagnose.Finding, run *results.Run, r *diagnose.Result) (string, error) {
	healthy := map[string]bool{}
	for _, h := range r.Hosts {
		if h.Verdict == diagnose.Healthy {
			healthy[h.Name] = true
		}
	}
	ownWord := f.Cause == diagnose.CauseFlapping || f.Cause == diagnose.CauseDown
	switch {
	case len(f.Alternatives) > 0:
		return "which may as well be " + f.Alternatives[0], nil
	case len(healthy) < witnesses:
		return "since fewer than two other hosts are healthy", nil
	case ownWord:
		return "", nil
	case f.Sweep == results.Unknown:
		return "which no failed connection confirms", nil
	}
	failedWith, worked, err := partnersOf(f, run)
	failedWith = slices.DeleteFunc(failedWith, func(host string) bool { return !healthy[host] })
	switch {
	case worked:
		return "since it still reaches some hosts", err
	case len(failedWith) < witnesses:
		return "since it failed with fewer than two healthy hosts", err
	}
	return "", err
}

// partnersOf returns the other hosts with which a finding's ranks failed on the fabric, and whether they reached any.
func partnersOf(f *diagnose.Finding, run *results.Run) (failedWith []string, worked bool, err error) {
	var row []results.Cell
	for _, rank := range f.Ranks {
		if row, err = run.Row(row, f.Sweep, rank); err != nil {
			return nil, false, err
		}
		for _, c := range row {
			partner := run.Ranks[c.To].Host
			switch {
			case partner == run.Ranks[rank].Host:
			case c.Status == results.OK:
				worked = true
			case c.Cause != results.RankLost && c.Cause != results.NoControl && !slices.Contains(failedWith, partner):
				failedWith = append(failedWith, partner)
			}
		}
	}
	return failedWith, worked, nil
}
