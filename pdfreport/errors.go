package pdfreport

import (
	"errors"
	"fmt"

	"linktest/internal/base/class"
	"linktest/internal/base/exit"
)

// An error of this package is that of reading the run or of writing the report, or else one of these to errors.Is.
var (
	ErrFormat  = errors.New("no such format of a report")
	ErrOptions = errors.New("the options are wrong, or do not fit the run")
	ErrEmpty   = errors.New("the report would show nothing")
)

// refuse marks an error as the caller's, and as one of those above. It returns nil for nil.
func refuse(kind, err error) error { return exit.With(exit.Usage, class.With(kind, err)) }

func refusef(kind error, format string, args ...any) error {
	return refuse(kind, fmt.Errorf(format, args...))
}
