package main

import (
	"encoding/json"
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
)

// verdict is what the score needs of `check --json`.
type verdict struct {
	Verdict, Reason string
	Findings        []struct {
		Severity string
		Hosts    []string
	}
}

// accused returns the hosts that faults name, sorted.
func (v verdict) accused() []string {
	var hosts []string
	for _, f := range v.Findings {
		if f.Severity == "fault" {
			hosts = append(hosts, f.Hosts...)
		}
	}
	slices.Sort(hosts)
	return slices.Compact(hosts)
}

// set is one file of figures.
type set struct{ binary, path, scratch string }

func (s set) check(path string) (verdict, error) {
	var complaint strings.Builder
	cmd := exec.Command(s.binary, "check", "--json", path)
	cmd.Stderr = &complaint
	out, err := cmd.Output() // which is an error for any verdict but healthy
	var v verdict
	if json.Unmarshal(out, &v) != nil {
		return v, fmt.Errorf("%s gave no verdict: %w: %s", s.binary, err, complaint.String())
	}
	return v, nil
}

func (s set) scoreFaulty(total *score, culprits string) error {
	v, err := s.check(s.path)
	if err != nil {
		return err
	}
	wanted := strings.Fields(culprits)
	slices.Sort(wanted)
	total.culprits.add(slices.Equal(v.accused(), wanted), filepath.Base(s.path)+" with culprits "+culprits, v)
	return nil
}

func (s set) scoreSound(total *score) error {
	v, err := s.check(s.path)
	if err != nil {
		return err
	}
	total.spared.add(len(v.accused()) == 0, filepath.Base(s.path), v)
	total.healthy.add(v.Verdict == "healthy", filepath.Base(s.path), v)
	return s.scoreSlowed(total)
}

// scoreSlowed makes each host slow in turn, if there are several.
func (s set) scoreSlowed(total *score) error {
	rows, err := readTable(s.path, pairColumns...)
	if err != nil {
		return err
	}
	hosts := hostsOf(rows)
	if len(hosts) == 1 {
		return nil
	}
	path := filepath.Join(s.scratch, "slowed.csv")
	for _, host := range hosts {
		if err := writeSlowed(path, rows, host); err != nil {
			return err
		}
		v, err := s.check(path)
		if err != nil {
			return err
		}
		total.slowed.add(slices.Equal(v.accused(), []string{host}), filepath.Base(s.path)+" with "+host+" slow", v)
	}
	return nil
}
