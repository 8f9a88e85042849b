package nvml

import (
	"testing"
	"time"
)

func TestADriverThatHangsIsNotAskedAgain(t *testing.T) {
	defer hung.Store(false)
	release := make(chan struct{})
	defer close(release)
	answered := state{settings: map[string]string{"any": "thing"}}
	if got := within(time.Minute, func() state { return answered }); got.settings == nil {
		t.Error("an answer was lost")
	}
	if got := within(time.Millisecond, func() state { <-release; return answered }); got.settings != nil {
		t.Errorf("got %v", got)
	}
	if got := within(time.Minute, func() state { return answered }); got.settings != nil {
		t.Error("it was asked again")
	}
}
