package cli

import (
	"encoding/json"
	"errors"
	"io"

	"github.com/spf13/cobra"

	"linktest/diagnose"
	"linktest/internal/base/exit"
	"linktest/internal/base/shell"
	"linktest/launcher/internal/drain"
	"linktest/launcher/internal/status"
	"linktest/results"
	"linktest/views"
)

func checkCommand() *cobra.Command {
	var judge judgeFlags
	var out checkOutputs
	cmd := &cobra.Command{
		Use:   "check FILE",
		Short: "Give the verdict on a result, and name what is at fault",
		Long: `Give the verdict on a result, and name the host, uplink, cable or switch at fault.

FILE is a result of linktest, of LinkTest 1.2 or of mympingpong. It holds the topology, the baseline
and the limits that its run had; flags replace them. The exit status is
0 if the fabric is healthy, 3 if it is faulty and 4 if the run cannot tell.

FILE may also be a CSV of another tool's figures, with the columns from, to, size_bytes, and
seconds or bytes_per_s; or one that "linktest export" wrote.`,
		Example: `  linktest check run.sion
  linktest check run.sion --topology ibnetdiscover.txt --routes dump_fts.txt
  linktest check run.sion --baseline good.sion --markdown ticket.md
  linktest check osu.csv`,
		Args: cobra.ExactArgs(1),
	}
	cmd.Flags().BoolVar(&out.json, "json", false, "print the verdict as JSON")
	cmd.Flags().StringVar(&out.markdown, "markdown", "", "write a summary for a ticket to `FILE`")
	cmd.Flags().StringVar(&out.prometheus, "prometheus", "", "write a Prometheus textfile to `FILE`")
	cmd.Flags().StringVar(&out.junit, "junit", "", "write JUnit XML to `FILE`")
	judge.bind(cmd.Flags())
	draining := bindDrain(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if err := judge.spare(args[0], out.markdown, out.prometheus, out.junit); err != nil {
			return err
		}
		input, err := judge.open(args[0])
		if err != nil {
			return err
		}
		defer input.close()
		run := input.run
		r, err := input.verdict()
		if err != nil {
			return err
		}
		if status.IsLive(run, args[0]) {
			r.Reason = status.SoFar(r)
		}
		command := shell.Join(append([]string{"linktest", "check", args[0]}, judge.arguments()...)...)
		if err := out.write(cmd.OutOrStdout(), run, r, command); err != nil {
			return err
		}
		source := drain.Source{File: args[0], Flags: judge.demands()}
		if err := drain.AsAsked(cmd.Context(), draining.Alone(), run, r, source, cmd.OutOrStdout()); err != nil {
			return err
		}
		if code := views.Status(r); code != exit.OK {
			return code
		}
		return nil
	}
	return cmd
}

// checkOutputs are the forms in which a verdict is wanted.
type checkOutputs struct {
	json                        bool
	markdown, prometheus, junit string
}

func (o *checkOutputs) write(w io.Writer, run *results.Run, r *diagnose.Result, command string) error {
	var errs []error
	if o.json {
		errs = append(errs, writeJSON(w, r))
	} else {
		errs = append(errs, views.Write(w, run, r))
	}
	if o.markdown != "" {
		errs = append(errs, views.WriteMarkdown(o.markdown, run, r, command))
	}
	if o.prometheus != "" {
		errs = append(errs, views.WritePrometheus(o.prometheus, run, r))
	}
	if o.junit != "" {
		errs = append(errs, views.WriteJUnit(o.junit, run, r))
	}
	return errors.Join(errs...)
}

func writeJSON(w io.Writer, value any) error {
	encoder := json.NewEncoder(w)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	return encoder.Encode(value)
}
