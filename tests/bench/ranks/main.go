// Command ranks runs many real local ranks, and prints what a worker and the launcher
// cost at their peak. Arguments after the flags go to `linktest run`.
package main

import (
	"flag"
	"fmt"
	"log"
	"os"
	"os/exec"
	"strconv"
	"time"

	"github.com/prometheus/procfs"

	"linktest/internal/base/units"
)

// cost is the most that a process was seen to use.
type cost struct {
	descriptors     int
	resident, owned uint64 // owned leaves out the program's own pages, which all ranks share
}

func (c *cost) observe(pid int) {
	process, err := procfs.NewProc(pid)
	if err != nil {
		return
	}
	status, err := process.NewStatus()
	descriptors, _ := process.FileDescriptorsLen()
	if err != nil || status.VmHWM == 0 {
		return
	}
	c.descriptors, c.resident = max(c.descriptors, descriptors), max(c.resident, status.VmHWM)
	c.owned = max(c.owned, status.RssAnon+status.RssShmem)
}

func children(pid int) (pids []int) {
	all, _ := procfs.AllProcs()
	for _, process := range all {
		if stat, err := process.Stat(); err == nil && stat.PPID == pid {
			pids = append(pids, process.PID)
		}
	}
	return pids
}

func main() {
	log.SetFlags(0)
	binary := flag.String("linktest", "bin/linktest", "the program to measure")
	tasks := flag.Int("tasks", 1024, "ranks")
	flag.Parse()
	run := func(period time.Duration, look func(launcher int), flags ...string) {
		cmd := exec.Command(*binary, append([]string{"run", "--no-sion-file", "-m", "shm", "-s", "8", "-n", "3", "-w", "0"}, flags...)...)
		cmd.Stderr = os.Stderr
		start := time.Now()
		if err := cmd.Start(); err != nil {
			log.Fatal(err)
		}
		ended := make(chan error)
		go func() { ended <- cmd.Wait() }()
		for {
			select {
			case err := <-ended:
				if err != nil {
					log.Fatal(err)
				}
				fmt.Printf("  %.1f s\n", time.Since(start).Seconds())
				return
			case <-time.After(period):
				look(cmd.Process.Pid)
			}
		}
	}

	fmt.Printf("%d ranks\n", *tasks)
	var launcher, worker cost
	run(time.Duration(*tasks)*5*time.Millisecond, func(pid int) {
		launcher.observe(pid)
		for _, child := range children(pid) {
			worker.observe(child)
		}
	}, append([]string{"--tasks", strconv.Itoa(*tasks)}, flag.Args()...)...)
	for name, c := range map[string]cost{"launcher": launcher, "a worker": worker} {
		fmt.Printf("  %s: %d descriptors, %s resident, of which %s its own\n", name, c.descriptors, units.Size(int64(c.resident)), units.Size(int64(c.owned)))
	}

	fmt.Println("a worker that waits while another pair is measured")
	// With three ranks, one rests through a first step of ten seconds.
	var used []time.Duration
	run(4*time.Second, func(pid int) {
		least := time.Hour
		for _, child := range children(pid) {
			least = min(least, cpuTime(child))
		}
		used = append(used, least)
	}, "--tasks=3", "--rounds=1", "--num-slowest=0", "--max-cell-time=5s", "-n", "1000000000")
	fmt.Printf("  %.3f%% of a core\n", 100*(used[1]-used[0]).Seconds()/4)
}

func cpuTime(pid int) (sum time.Duration) {
	threads, _ := procfs.AllThreads(pid)
	for _, thread := range threads {
		if stat, err := thread.Schedstat(); err == nil {
			sum += time.Duration(stat.RunningNanoseconds)
		}
	}
	return sum
}
