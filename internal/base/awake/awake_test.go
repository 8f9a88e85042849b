package awake

import (
	"bufio"
	"os"
	"os/exec"
	"syscall"
	"testing"
	"testing/synctest"
	"time"
)

func TestTimerKeepsTime(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		for _, d := range []time.Duration{time.Millisecond, 3 * time.Second, 90500 * time.Millisecond} {
			start, timer := time.Now(), NewTimer(time.Nanosecond+d/2)
			timer.Reset(d)
			<-timer.C
			if took := time.Since(start); took != d {
				t.Errorf("a timer of %v took %v", d, took)
			}
		}
	})
}

func TestAStopDoesNotCount(t *testing.T) {
	const wait = time.Second
	if os.Getenv("AWAKE_CHILD") != "" {
		timer := NewTimer(wait)
		os.Stdout.WriteString("waiting\n")
		_ = syscall.Kill(os.Getpid(), syscall.SIGSTOP)
		<-timer.C
		os.Stdout.WriteString("done\n")
		return
	}
	child := exec.Command(os.Args[0], "-test.run=^TestAStopDoesNotCount$")
	child.Env = append(os.Environ(), "AWAKE_CHILD=1")
	out, _ := child.StdoutPipe()
	if err := child.Start(); err != nil {
		t.Fatal(err)
	}
	lines := bufio.NewScanner(out)
	lines.Scan()
	time.Sleep(wait + wait/2)
	continued := time.Now()
	_ = child.Process.Signal(syscall.SIGCONT)
	lines.Scan()
	if left := time.Since(continued); left < wait/2 || lines.Text() != "done" {
		t.Errorf("%q came %v after the stop", lines.Text(), left)
	}
	_ = child.Wait()
}
