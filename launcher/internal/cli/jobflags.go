package cli

import (
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"linktest/launcher/internal/profile"
	"linktest/launcher/internal/slurm"
	"linktest/launcher/internal/submit"
)

// plainJob is the profile of a job that was given none.
const plainJob = `#SBATCH --exclusive
[output]
file = "linktest-%j.sion"
`

// bindJob gives a command the arguments [PROFILE] [-- SBATCH OPTIONS], the flags of run and the common
// options of sbatch, of which its help shows those in shown. It returns what reads them all.
func bindJob(cmd *cobra.Command, shown map[string]string) func(args []string) (*submit.Request, *profile.Profile, error) {
	flags, own := cmd.Flags(), map[string]bool{}
	flags.VisitAll(func(f *pflag.Flag) { own[f.Name] = true })
	run := profile.Bind(flags)
	flags.VisitAll(func(f *pflag.Flag) { f.Hidden = f.Hidden || !own[f.Name] })
	var options []*pflag.Flag
	slurm.OptionSet().VisitAll(func(f *pflag.Flag) {
		if flags.Lookup(f.Name) != nil {
			return
		}
		if flags.ShorthandLookup(f.Shorthand) != nil {
			f.Shorthand = ""
		}
		f.Usage, f.Hidden = shown[f.Name], shown[f.Name] == ""
		flags.AddFlag(f)
		options = append(options, f)
	})
	cmd.SetFlagErrorFunc(func(_ *cobra.Command, err error) error {
		if unknown := new(pflag.NotExistError); errors.As(err, &unknown) {
			return fmt.Errorf(`%w; if it is an option of sbatch, put it after "--"`, err)
		}
		return err
	})
	cmd.Args = func(cmd *cobra.Command, args []string) error {
		if dash := cmd.ArgsLenAtDash(); dash >= 0 {
			args = args[:dash]
		}
		if len(args) > 1 {
			return fmt.Errorf("%s takes one profile at most", cmd.Name())
		}
		return nil
	}
	return func(args []string) (*submit.Request, *profile.Profile, error) {
		path := ""
		if len(args) > 0 && cmd.ArgsLenAtDash() != 0 {
			path, args = args[0], args[1:]
		}
		p, err := run.Load(path)
		if err != nil {
			return nil, nil, err
		}
		name, text := p.Path, p.Text
		if path == "" {
			name, text = "linktest", plainJob
		}
		var words []string
		for _, f := range options {
			if f.Changed {
				words = append(words, slurm.Option{Name: f.Name, Value: f.Value.String()}.String())
			}
		}
		request, err := submit.NewRequest(name, text, append(words, args...))
		if err != nil {
			return nil, nil, err
		}
		request.Flags = run.Arguments()
		for _, input := range []string{p.Topology, p.Routes, p.PortNames, p.Baseline} {
			if _, err := os.Stat(input); input != "" && err != nil && request.Option("chdir") == "" {
				request.Warnings = append(request.Warnings, fmt.Sprintf("the job will fail unless its first node has %s", input))
			}
		}
		for _, warning := range request.Warnings {
			fmt.Fprintln(cmd.ErrOrStderr(), "linktest: warning:", warning)
		}
		return request, p, nil
	}
}
