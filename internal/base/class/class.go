// Package class lets callers test an error for its kind, without changing what it says.
package class

type classed struct {
	error
	class error
}

func (c classed) Unwrap() []error { return []error{c.class, c.error} }

// With returns an error that reads like err, and that errors.Is finds class in. It returns nil for nil.
func With(class, err error) error {
	if err == nil {
		return nil
	}
	return classed{err, class}
}
