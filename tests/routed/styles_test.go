package routed

import (
	"flag"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"linktest/diagnose"
	"linktest/tests/harness"
)

var styleRuns = flag.Int("style-runs", 0, "run the campaign of styles with so many runs of each kind in each style")

// styles are those of tests/lab/routed-fabric.
var styles = []string{"egress", "unnumbered", "anycast", "overlay", "reshuffled", "queue-pair", "sprayed", "lag",
	"stretched"}

func styledLab(style string) func(*testing.T) *harness.Cluster {
	return func(t *testing.T) *harness.Cluster {
		c := routedLab(t)
		c.Routed("style", style)
		return c
	}
}

// grade is how a verdict compares with the truth.
type grade string

const (
	right  grade = "right"
	unsure grade = "unsure" // it is not right, but misleads nobody
	wrong  grade = "WRONG"  // healthy with a fault, or a fault on a part that is sound or does not exist
)

// holds reports whether a finding is on a cable, counted from 0, or on something that the cable is part of.
func holds(f diagnose.Finding, cable int) bool {
	leaf, spine := fmt.Sprint("leaf", cable/spines+1), fmt.Sprint("spine", cable%spines+1)
	onPart := slices.Equal(f.Switches, []string{leaf, spine}) ||
		slices.Equal(f.Switches, []string{leaf}) && strings.HasPrefix(f.ID, "uplink:")
	return onPart && len(f.Hosts) == 0
}

// grade compares a verdict with a fault on a cable, or with -1 on none.
func (j judged) grade(cable int) grade {
	faults := slices.DeleteFunc(slices.Clone(j.Findings), func(f diagnose.Finding) bool {
		return f.Severity != diagnose.Fault
	})
	misleads := func(f diagnose.Finding) bool { return cable < 0 || !holds(f, cable) && f.ID != "pair:many" }
	switch {
	case slices.ContainsFunc(faults, misleads), cable >= 0 && j.Verdict == diagnose.Healthy:
		return wrong
	case j.Verdict == diagnose.Healthy, len(faults) == 1 && holds(faults[0], cable):
		return right
	}
	return unsure
}

// sampleOfStyles has faults in styles whose flows keep their paths. The others are judged from samples,
// which takes the many runs of the campaign.
func sampleOfStyles(t *testing.T) {
	var group sync.WaitGroup
	for style, c := range map[string]struct {
		plant func(int) planted
		id    string
		says  string
	}{
		"unnumbered": {deadCable, "cable:leaf2:spine2,spine2:leaf2 down", ""},
		"overlay":    {deadCable, "uplink:leaf2 down", "overlay such as VXLAN"},
		"anycast":    {slowCable, "cable:leaf2:spine2,spine2:leaf2 rate", ""},
	} {
		group.Go(func() {
			onLabs(t, 1, styledLab(style), []trial{{style, func(t *testing.T, lab *harness.Cluster) {
				j := c.plant(4).measure(t, lab, 1)
				keepFile(t, j.path, style)
				has(t, j.faults(), "^"+c.id+"[^;]*$")
				has(t, j.Stdout, c.says)
			}}})
		})
	}
	group.Wait()
}

// TestCampaignOfStyles wants, in each style, 19 of 20 faults in one finding that holds them, no verdict that misleads,
// and every sound run healthy.
func TestCampaignOfStyles(t *testing.T) {
	if *styleRuns == 0 {
		t.Skip("takes long; run `make campaign-routed`")
	}
	var group sync.WaitGroup
	for _, style := range styles {
		group.Go(func() { t.Run(style, func(t *testing.T) { campaignIn(t, style) }) })
	}
	group.Wait()
}

func campaignIn(t *testing.T, style string) {
	plants := map[string]func(int) planted{"slow": slowCable, "lossy": lossyCable, "dead": deadCable,
		"sound": func(int) planted { return planted{} }}
	order := []string{"slow", "lossy", "dead", "sound"}
	var mu sync.Mutex
	grades := map[string][]grade{}
	var trials []trial
	for seed := *firstSeed; seed < *firstSeed+*styleRuns; seed++ {
		for k, kind := range order {
			cable, name := shuffle(k+len(order)*slices.Index(styles, style), seed)[0], fmt.Sprint(kind, "-", seed)
			trials = append(trials, trial{name, func(t *testing.T, c *harness.Cluster) {
				p, start := plants[kind](cable), time.Now()
				j := p.measure(t, c, seed, strings.Fields(*extra)...)
				keepFile(t, j.path, style+"-"+name)
				if len(p.faults) == 0 {
					cable = -1
				}
				t.Logf("%s %s: %s after %.0f s; planted %q, %s with %q", style, name, j.grade(cable),
					time.Since(start).Seconds(), p, j.Verdict, j.faults())
				mu.Lock()
				defer mu.Unlock()
				grades[kind] = append(grades[kind], j.grade(cable))
			}})
		}
	}
	onLabs(t, max(*labs/len(styles), 1), styledLab(style), trials)
	for _, kind := range order {
		runs := len(grades[kind])
		misses := slices.DeleteFunc(grades[kind], func(g grade) bool { return g == right })
		t.Logf("%s, %s: %d of %d right; the others: %v", style, kind, runs-len(misses), runs, misses)
		if 20*len(misses) > runs || slices.Contains(misses, wrong) || kind == "sound" && len(misses) > 0 {
			t.Fail()
		}
	}
}
