package session

import (
	"os"
	"strings"

	"linktest/internal/base/exit"
	"linktest/launcher/internal/profile"
	"linktest/launcher/internal/resultfile"
	"linktest/launcher/internal/slurm"
)

// Resume opens the result that the profile resumes, if it does. The session needs it until done is called.
func (s *Session) Resume() (done func(), err error) {
	p := s.Profile
	if p.Resume == "" {
		return func() {}, nil
	}
	if p.ParallelFile {
		return nil, exit.Usagef("--resume copies the earlier cells itself; leave out --parallel-sion-file")
	}
	run, closeRun, err := resultfile.Open(p.Resume)
	if err != nil {
		return nil, err
	}
	s.earlier, s.Judge.Declared = run, nil
	closeBaseline, _ := resultfile.UseBaseline(run, p.Resume, &s.Judge) // the verdict says so if it is missing
	return func() {
		closeBaseline()
		_ = closeRun() // it was only read
	}, nil
}

// seatAsBefore gives each node of the job the ranks that it had in the earlier sitting, and so a new one none.
func (s *Session) seatAsBefore() error {
	ranks, seated := slurm.RanksByNode(s.earlier), 0
	for i := range s.Job.Slots {
		slot := &s.Job.Slots[i]
		slot.Tasks = ranks[slot.Node]
		seated += slot.Tasks
	}
	if seated < 2 {
		return exit.Usagef("job %s has no two ranks of %s; 'linktest submit --resume' asks for its nodes",
			s.Job.ID, s.Profile.Resume)
	}
	return nil
}

// resumedName returns the name for the result of a resumed run, which is never that of the original.
func resumedName(p *profile.Profile, wanted string) string {
	original, errOriginal := os.Stat(p.Resume)
	output, errOutput := os.Stat(wanted)
	same := errOriginal == nil && errOutput == nil && os.SameFile(original, output)
	if p.Resume == "" || p.Given("output") && !same {
		return wanted
	}
	return strings.ReplaceAll(strings.TrimSuffix(p.Resume, ".sion"), "%", "%%") + "-resumed.sion"
}
