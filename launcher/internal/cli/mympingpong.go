package cli

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"linktest/cgo"
	"linktest/internal/base/exit"
	"linktest/internal/base/hdf5"
	"linktest/internal/facts/pingpongfile"
	"linktest/internal/run/task"
	"linktest/launcher/internal/profile"
	"linktest/launcher/internal/session"
	"linktest/results"
)

// pingpong holds the options of mympingpong.
type pingpong struct {
	rounds, bytes, iterations, seed, seconds int
	group, folder                            string
}

func mympingpongCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "mympingpong",
		Short: "Measure with mympingpong's options, and write its HDF5 file",
		Long: `Measures random pairings, round after round, and writes an HDF5 file in the layout of
mympingpong. It uses MPI when an MPI launcher started it, else TCP. The long flags
of 'linktest run' work too.`,
		Hidden: true,
		Args:   cobra.NoArgs,
	}
	var o pingpong
	f := cmd.Flags()
	f.IntVarP(&o.rounds, "number", "n", 1000, "rounds, each with new random pairs")
	f.IntVarP(&o.bytes, "messagesize", "m", 1024, "bytes in a message")
	f.IntVarP(&o.iterations, "iterations", "i", 20, "exchanges of a pair in a round")
	f.StringVarP(&o.group, "groupmode", "g", "", "incl (the same host or core number), groupexcl (neither) or hwloc (the cores of one host)")
	f.StringVarP(&o.folder, "output", "f", ".", "folder for the result")
	f.IntVarP(&o.seed, "seed", "s", 2, "seed of the pairings")
	f.IntVarP(&o.seconds, "maxruntime", "t", 0, "seconds to end within")
	f.BoolP("abort-check", "a", false, "accepted: SIGUSR1 always ends the run and keeps its data")
	f.Bool("parallel-io", false, "accepted: rank 0 writes the file, so no parallel HDF5 is needed")
	own := map[string]bool{"help": true}
	f.VisitAll(func(flag *pflag.Flag) { own[flag.Name] = true })
	r := bindRun(cmd)
	f.VisitAll(func(flag *pflag.Flag) { flag.Hidden = !own[flag.Name] })
	cmd.RunE = func(cmd *cobra.Command, _ []string) error { return r.run(cmd, "", o.adjust) }
	return cmd
}

func (o *pingpong) adjust(s *session.Session) error {
	p := s.Profile
	group, known := map[string]profile.Group{"": profile.Everyone, "shuffle": profile.Everyone,
		"incl": profile.Near, "groupexcl": profile.Apart, "hwloc": profile.WithinHost}[o.group]
	p.Group = group
	if !known {
		return exit.Usagef("-g %s: the group modes are incl, groupexcl and hwloc", o.group)
	}
	if info, err := os.Stat(o.folder); err != nil || !info.IsDir() {
		return exit.Usagef("-f %s: there is no such folder", o.folder)
	}
	if o.rounds < 1 {
		return exit.Usagef("-n %d: there must be a round at least", o.rounds)
	}
	for _, setting := range [][3]string{
		{"-n", "num-randomize-tasks", strconv.Itoa(o.rounds)},
		{"-m", "size-messages", strconv.Itoa(o.bytes)},
		{"-i", "num-messages", strconv.Itoa(o.iterations)},
		{"-s", "seed-randomize-tasks", strconv.Itoa(o.seed)},
		{"-f", "output", filepath.Join(strings.ReplaceAll(o.folder, "%", "%%"), "mympingpong.sion")},
		{"", "rounds", "1"}, {"", "num-warmup-messages", "1"}, {"", "no-sion-file", "true"}, {"", "mode", pingpongMode()},
	} {
		if !p.Given(setting[1]) {
			if err := p.Set(setting[1], setting[2]); err != nil {
				return exit.Usagef("%s: %w", setting[0], err)
			}
		}
	}
	if err := hdf5.Load(); err != nil {
		return err
	}
	s.Limit, s.Also = time.Duration(o.seconds)*time.Second, o.write
	return session.CheckWritable(filepath.Join(o.folder, "result.h5"))
}

func pingpongMode() string {
	launched := cmp.Or(os.Getenv("OMPI_COMM_WORLD_SIZE"), os.Getenv("PMI_SIZE"), os.Getenv("PMIX_RANK")) != ""
	if mpi, _ := cgo.Find("mpi"); launched && task.FromEnv() != nil {
		if _, err := mpi.Library(cgo.Options{}); err == nil {
			return "mpi"
		}
	}
	return "tcp"
}

func (o *pingpong) write(run *results.Run, claim func(string) (string, error)) error {
	name := filepath.Join(o.folder, fmt.Sprintf("PP%s-%03d-msg%07dB-nr%05d-it%05d-%s.h5",
		run.Ranks[0].Host, len(run.Ranks), o.bytes, o.rounds, o.iterations, run.Started.Local().Format("20060102-150405")))
	name, err := claim(name)
	if err != nil {
		return err
	}
	if err := pingpongfile.Write(name, run, 0, pingpongfile.Attributes{PairMode: o.group, Rounds: o.rounds}); err != nil {
		return err
	}
	fmt.Println("Result:", name)
	return nil
}
