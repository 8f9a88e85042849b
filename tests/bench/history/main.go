// Command history times `linktest history` on a year of synthetic nightly runs, beside `linktest check` on one of them.
// It does so with an empty cache, and again with a full one.
package main

import (
	"bytes"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"time"

	"linktest/internal/facts/timeline"
	"linktest/tests/nights"
)

// mostFalseChanges may be found among healthy runs.
const mostFalseChanges = 1

func main() {
	binary := flag.String("binary", "bin/linktest", "the program to time")
	hosts := flag.Int("hosts", 1000, "hosts, of which all pairs are measured")
	count := flag.Int("nights", 365, "runs")
	latency := flag.Bool("latency", false, "each run has a sweep of 8 B besides that of 1 MiB")
	folder := flag.String("keep", "", "keep the results in this `folder`, and use those that are there")
	flag.Parse()
	c := nights.Cluster{Hosts: *hosts, Sizes: []int64{1 << 20}, Noise: 0.02,
		Absent: func(night, host int) bool { return (night*7+host)%50 == 0 }}
	if *latency {
		c.Sizes = append(c.Sizes, 8)
	}
	if err := run(*binary, *folder, c, *count); err != nil {
		log.Fatal(err)
	}
}

func run(binary, folder string, c nights.Cluster, count int) (err error) {
	if folder == "" {
		if folder, err = os.MkdirTemp("", "linktest-history-"); err != nil {
			return err
		}
		defer os.RemoveAll(folder)
	}
	if err := os.MkdirAll(folder, 0o750); err != nil {
		return err
	}
	if err := write(folder, c, count); err != nil {
		return err
	}
	if _, err := timed(binary, "check", filepath.Join(folder, nights.Name(count-1))); err != nil {
		return err
	}
	out, err := timeHistory(binary, folder)
	if err != nil {
		return err
	}
	var h timeline.History
	if err := json.Unmarshal(out, &h); err != nil {
		return err
	}
	fmt.Println(h.Span(), h.Conclusion())
	if len(h.Changes) > mostFalseChanges || len(h.Runs) != count {
		return fmt.Errorf("%d healthy runs gave %d changes in %d runs", count, len(h.Changes), len(h.Runs))
	}
	return nil
}

func timeHistory(binary, folder string) ([]byte, error) {
	cache, err := os.MkdirTemp("", "linktest-cache-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(cache)
	if err := os.Setenv("XDG_CACHE_HOME", cache); err != nil {
		return nil, err
	}
	first, err := timed(binary, "history", folder, "--json")
	if err != nil {
		return nil, err
	}
	again, err := timed(binary, "history", folder, "--json")
	if err == nil && !bytes.Equal(first, again) {
		err = errors.New("the history differs when it comes from the cache")
	}
	return again, err
}

func write(folder string, c nights.Cluster, count int) error {
	for night := range count {
		path, run := filepath.Join(folder, nights.Name(night)), c.Run(night)
		if _, err := os.Stat(path); err == nil {
			continue
		}
		if err := nights.Save(path, run); err != nil {
			return err
		}
	}
	return nil
}

func timed(binary string, args ...string) ([]byte, error) {
	cmd := exec.Command(binary, args...)
	cmd.Stderr = os.Stderr
	start := time.Now()
	out, err := cmd.Output()
	if state := cmd.ProcessState; state != nil {
		fmt.Printf("%-8s %6.2f s, %6.2f s of CPU, %4d MiB\n", args[0], time.Since(start).Seconds(),
			(state.UserTime() + state.SystemTime()).Seconds(), state.SysUsage().(*syscall.Rusage).Maxrss>>10)
	}
	return out, err
}
