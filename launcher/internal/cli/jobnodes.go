package cli

import (
	"context"

	"linktest/diagnose"
	"linktest/internal/base/exit"
	"linktest/internal/base/hostlist"
	"linktest/launcher/internal/profile"
	"linktest/launcher/internal/submit"
)

// chooseNodes settles which nodes a job gets. Over REST, their state cannot be asked for.
func chooseNodes(ctx context.Context, request *submit.Request, p *profile.Profile, idle, overREST bool) error {
	wholeReservation := !request.Sized() && request.Option("reservation") != "" && !overREST
	switch {
	case p.Resume != "":
		run, closeFile, err := openResult(p.Resume)
		if err != nil {
			return err
		}
		defer closeFile() //nolint:errcheck // only read
		return request.AsBefore(ctx, run, !overREST)
	case p.Focus != nil:
		return choosePartners(ctx, request, p, overREST)
	case idle, wholeReservation:
		return request.ChooseNodes(ctx, idle)
	}
	return request.SizeByNodeList()
}

func choosePartners(ctx context.Context, request *submit.Request, p *profile.Profile, overREST bool) error {
	if request.Include(p.Focus) {
		return nil
	}
	if overREST {
		return exit.Usagef("over --rest, idle partners cannot be picked; give --nodes, and Slurm chooses them")
	}
	topology, err := readWith(diagnose.ReadTopology, p.Topology)
	if err != nil {
		return err
	}
	partners, err := request.FocusOn(ctx, p.Focus, topology)
	if err == nil {
		note("the partners of %s are %s", hostlist.Fold(p.Focus), hostlist.Fold(partners))
	}
	return err
}
