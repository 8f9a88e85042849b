package drain

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"linktest/diagnose"
	"linktest/internal/base/exit"
	"linktest/internal/base/hostlist"
	"linktest/launcher/internal/profile"
	"linktest/launcher/internal/resultfile"
	"linktest/launcher/internal/slurm"
	"linktest/launcher/internal/submit"
)

const (
	// ResultFile is where each test of a recheck goes, in the current folder.
	ResultFile = "linktest-recheck-%j.sion"
	// startLimit bounds the time for which nodes are reserved instead of drained.
	// Slurm schedules at least once a minute.
	startLimit = 3 * time.Minute
)

// round tests a few suspects against one set of partners.
type round struct {
	*Recheck
	plan     *plan
	original *Original
	partners []string
	hold     *hold
}

// run resumes the suspects that pass every test.
func (r *round) run(ctx context.Context, suspects []string) (err error) {
	reasons := map[string]string{}
	for _, name := range suspects {
		reasons[name] = r.plan.reasons[name]
	}
	if r.hold, err = newHold(ctx, r.with(suspects), reasons, r.Guard); err != nil {
		return err
	}
	passed, files, err := r.sift(ctx, suspects)
	if err = errors.Join(err, r.hold.release()); err != nil {
		return err
	}
	where := strings.Join(files, " and ")
	for _, name := range passed {
		resumed, err := r.hold.lift(ctx, []string{name})
		switch {
		case err != nil:
			return fmt.Errorf("cannot resume %s: %w", name, err)
		case len(resumed) == 0:
			r.kept[diagnose.Inconclusive] = true
			fmt.Fprintf(r.Out, "Left %s alone: it is healthy in %s, but somebody else has changed its state\n",
				name, where)
		default:
			fmt.Fprintf(r.Out, "Resumed %s: it is healthy in %s\n", name, where)
		}
	}
	awaitAnswer(ctx, passed)
	return nil
}

func (r *round) with(suspects []string) []string {
	return hostlist.Sorted(slices.Concat(suspects, r.partners))
}

// sift runs each test on the suspects that have passed those before it.
func (r *round) sift(ctx context.Context, suspects []string) (passed, files []string, err error) {
	scheduler := slurm.Sbatch{Stderr: r.Progress}
	for i, test := range r.original.Tests {
		id, err := r.start(ctx, scheduler, test, suspects)
		if err != nil {
			return nil, nil, err
		}
		err = submit.Wait(ctx, scheduler, id, r.Progress)
		if ctx.Err() != nil {
			return nil, nil, ctx.Err()
		}
		// A fault among the partners does not keep the file from clearing a suspect.
		if status := exit.Of(err); status != exit.OK && status != exit.Fault && status != exit.NoAnswer {
			r.keep(suspects, diagnose.Inconclusive, "its test did not run: "+err.Error())
			return nil, nil, nil //nolint:nilerr // it is reported, and other nodes may still be tested
		}
		files = append(files, strings.ReplaceAll(ResultFile, "%j", id))
		passed, err = r.judge(files[i], suspects, i == 0)
		if err != nil {
			r.keep(suspects, diagnose.Inconclusive, err.Error())
		}
		if len(passed) == 0 {
			break
		}
		suspects = passed
	}
	return passed, files, nil
}

// start returns the id of a job that is running. The suspects are drained again as soon as
// the job has them, since a drain does not stop a job that is running.
func (r *round) start(ctx context.Context, scheduler slurm.Sbatch, test *profile.Profile,
	suspects []string) (string, error) {
	batch, err := r.batch(test, suspects)
	if err != nil {
		return "", err
	}
	lifted, err := r.hold.lift(ctx, suspects)
	if err != nil {
		return "", err
	}
	if len(lifted) < len(suspects) {
		return "", fmt.Errorf("somebody else is changing the state of %s; try again", hostlist.Fold(suspects))
	}
	id, err := scheduler.Submit(context.WithoutCancel(ctx), batch)
	if err != nil {
		return "", err
	}
	for end := time.Now().Add(startLimit); ; time.Sleep(200 * time.Millisecond) {
		status, err := scheduler.Status(ctx, id)
		switch {
		case err != nil:
			return "", err
		case status.State != "PENDING":
			return id, r.hold.restore()
		case time.Now().After(end):
			return "", fmt.Errorf("job %s did not start within %v: %s", id, startLimit, status.Reason)
		}
	}
}

func (r *round) batch(test *profile.Profile, suspects []string) (slurm.Batch, error) {
	flags := append(test.Arguments(), "--output="+ResultFile)
	if test.FitsFocus() {
		flags = append(flags, "--focus="+hostlist.Fold(suspects))
	}
	request := r.Request.WithOnly(flags)
	request.Options[0] = append(request.Options[0],
		"--reservation="+reservation, "--partition="+r.plan.partition, "--exclusive", "--chdir=.", "--no-requeue")
	request.OnLike(r.with(suspects), r.original.Run)
	return request.Batch()
}

// judge returns the suspects that a result clears, and reports the others.
// Repeats says that it stands for the original.
func (r *round) judge(file string, suspects []string, repeats bool) (passed []string, err error) {
	run, closeFile, err := resultfile.Open(file)
	if err != nil {
		return nil, err
	}
	defer closeFile() //nolint:errcheck // only read
	if !run.Complete {
		return nil, fmt.Errorf("the test in %s stopped early", file)
	}
	var options diagnose.Options
	if repeats {
		options.Baseline = r.original.Baseline
	}
	result, err := resultfile.Judge(run, file, options)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", file, err)
	}
	for _, name := range suspects {
		verdict := verdictOn(name, r.partners, result)
		shortfall := r.original.shortfall(name, run, result)
		switch {
		case verdict != diagnose.Healthy:
			r.keep([]string{name}, verdict, fmt.Sprintf("it is %s in %s", verdict, file))
		case repeats && shortfall != "":
			r.cannotRepeat([]string{name}, file+" is another test: "+shortfall)
		default:
			passed = append(passed, name)
		}
	}
	return passed, nil
}

// awaitAnswer gives resumed nodes a moment to become usable:
// newer releases mark them as not responding until the next ping.
func awaitAnswer(ctx context.Context, names []string) {
	for end := time.Now().Add(30 * time.Second); time.Now().Before(end); time.Sleep(500 * time.Millisecond) {
		nodes, err := readNodes(ctx)
		silent := func(name string) bool { return unclaimed(nodes[name]) && nodes[name].Is("not_responding") }
		if err != nil || !slices.ContainsFunc(names, silent) {
			return
		}
	}
}

// verdictOn judges a suspect. To be as good as its partners proves something only if two of them are healthy.
func verdictOn(suspect string, partners []string, r *diagnose.Result) diagnose.Verdict {
	verdict, healthy := diagnose.Inconclusive, 0
	for _, host := range r.Hosts {
		if host.Node == suspect {
			verdict = host.Verdict
		} else if host.Verdict == diagnose.Healthy && slices.Contains(partners, host.Node) {
			healthy++
		}
	}
	if verdict == diagnose.Healthy && healthy < witnesses {
		return diagnose.Inconclusive
	}
	return verdict
}
