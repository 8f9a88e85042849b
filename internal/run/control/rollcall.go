package control

import (
	"context"
	"errors"
	"syscall"

	"linktest/internal/base/awake"
)

// ErrGone is the answer of a host on which a rank's process no longer exists.
var ErrGone = errors.New("the process has ended")

// Ping returns nil if a rank is running and can be reached. It leaves no trace there.
func (n Network) Ping(ctx context.Context, from int32, member Member) error {
	conn, err := n.Connect(ctx, member.Address, Hello{Purpose: Adopt, From: from, To: member.Rank})
	if errors.Is(err, syscall.ECONNREFUSED) || errors.Is(err, errStranger) {
		return ErrGone
	}
	if err == nil {
		_ = conn.Close()
	}
	return err
}

// callRoll pings the ranks below a child that is falling silent. Those that have not answered when the
// child is lost are lost with it, so that a rack costs one time-out and not one for each level of the tree.
func (s *subtree) callRoll(c *child) {
	unanswered := map[int32]bool{}
	c.unanswered = unanswered
	ctx, cancel := context.WithCancel(context.Background())
	awake.AfterFunc(s.patience.Silence, cancel)
	for _, member := range c.members[1:] {
		if s.gone[member.Rank] {
			continue
		}
		unanswered[member.Rank] = true
		go func() {
			err := s.network.Ping(ctx, s.rank, member)
			// Adoption will tell what is the matter with a rank that has ended, or that we lack the means to dial.
			if err == nil || errors.Is(err, ErrGone) || errors.Is(err, syscall.EMFILE) {
				s.mu.Lock()
				defer s.mu.Unlock()
				delete(unanswered, member.Rank)
			}
		}()
	}
}
