package keep

import (
	"os"
	"strings"
)

// Post leaves a line for those who ask for the name's Holder. It goes with the claim.
func (c *Claim) Post(notice string) {
	text := c.host + "\n" + notice
	// The run matters more than the news of it.
	_, _ = c.lock.WriteAt([]byte(text), 0)
	_ = c.lock.Truncate(int64(len(text)))
	_ = c.lock.Sync()
}

// Holder reports whether a process holds the claim to a name, and returns what it posted last.
func Holder(name string) (notice string, held bool) {
	// Unlike a claim, this may err to either side, and a killed run should soon show as such.
	if !heldWithin(name, 2*touchPeriod) {
		return "", false
	}
	text, _ := os.ReadFile(lockName(name))
	_, notice, _ = strings.Cut(string(text), "\n")
	return notice, true
}

// IsLocked reports whether a name is certain to be claimed.
func IsLocked(name string) bool { return heldWithin(name, 0) }
