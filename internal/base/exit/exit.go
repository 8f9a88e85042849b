// Package exit carries a process's exit status inside an error.
package exit

import (
	"errors"
	"fmt"

	"linktest/internal/base/class"
)

// Status is an exit status. As an error by itself, it ends the program without a message.
type Status int

// The statuses that scripts rely on.
const (
	OK       Status = 0
	Failure  Status = 1 // could not do the job
	Usage    Status = 2 // bad usage, profile or input file
	Fault    Status = 3 // the fabric has a fault
	NoAnswer Status = 4 // stopped early, or inconclusive
)

func (s Status) Error() string { return fmt.Sprintf("exit status %d", int(s)) }

// With marks err with a status. It returns nil for nil.
func With(status Status, err error) error { return class.With(status, err) }

// Usagef formats an error that has the status Usage.
func Usagef(format string, args ...any) error { return With(Usage, fmt.Errorf(format, args...)) }

// Of returns the status that err asks for; Failure if it names none.
func Of(err error) Status {
	if err == nil {
		return OK
	}
	status := Failure
	errors.As(err, &status)
	return status
}
