package cli

import (
	"os"
	"strconv"

	"linktest/internal/base/exit"
	"linktest/internal/run/protocol"
	"linktest/internal/run/task"
	"linktest/worker"
)

// work is the whole life of a process that the launcher started.
func work() error {
	contact := os.Getenv(protocol.ContactVariable)
	// The helpers that some libraries start need not know the secret.
	if err := os.Unsetenv(protocol.ContactVariable); err != nil {
		return err
	}
	rank, err := strconv.Atoi(os.Getenv(protocol.RankVariable))
	if err != nil {
		t := task.FromEnv()
		if t == nil {
			return exit.Usagef("workers are started by 'linktest run'")
		}
		rank = t.Rank
	}
	return worker.Run(contact, rank, exitNow)
}
