// Package awake has time-outs that count only the time in which the process runs. One that was
// stopped, as when Slurm suspends a job, must not hold that time against those it waits for.
package awake

import (
	"context"
	"sync"
	"time"
)

// A wait is cut into slices, each begun when the one before has ended. A stop of any length thus uses up one slice.
const (
	fewestSlices = 8
	longestSlice = time.Second
)

// AfterFunc is time.AfterFunc.
func AfterFunc(d time.Duration, f func()) (stop func()) {
	var mu sync.Mutex
	var timer *time.Timer
	stopped := false
	slice := min(d/fewestSlices+1, longestSlice)
	left := d - slice
	mu.Lock()
	defer mu.Unlock()
	timer = time.AfterFunc(slice, func() {
		mu.Lock()
		defer mu.Unlock()
		switch {
		case stopped:
		case left > 0:
			timer.Reset(min(slice, left))
			left -= slice
		default:
			go f()
		}
	})
	return func() {
		mu.Lock()
		defer mu.Unlock()
		stopped = true
		timer.Stop()
	}
}

// WithTimeout is context.WithTimeout, except that the time-out shows in context.Cause alone.
func WithTimeout(parent context.Context, d time.Duration) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancelCause(parent)
	stop := AfterFunc(d, func() { cancel(context.DeadlineExceeded) })
	return ctx, func() {
		stop()
		cancel(nil)
	}
}

// Timer is a time.Timer for one goroutine. Read C anew after Reset.
type Timer struct {
	C    <-chan struct{} // closed when the time is up
	stop func()
}

// NewTimer starts a timer.
func NewTimer(d time.Duration) *Timer {
	up := make(chan struct{})
	return &Timer{C: up, stop: AfterFunc(d, func() { close(up) })}
}

// Stop frees the timer.
func (t *Timer) Stop() { t.stop() }

// Reset starts the timer again.
func (t *Timer) Reset(d time.Duration) {
	t.Stop()
	*t = *NewTimer(d)
}
