package main

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"

	"linktest/diagnose"
)

var sensitivitySentence = regexp.MustCompile(
	`a host ([\d.]+)(%| times) slower .*would have shown(?:, except for (.*))?`)

// statedSensitivity reads from a verdict how slow a host would have shown, and which hosts that does not hold for.
func statedSensitivity(reason string) (slowdown float64, except []string, stated bool) {
	match := sensitivitySentence.FindStringSubmatch(reason)
	if match == nil {
		return 0, nil, false
	}
	slowdown, err := strconv.ParseFloat(match[1], 64)
	if match[2] == "%" {
		slowdown = 1 + slowdown/100
	}
	return slowdown, wordsOf(match[3]), err == nil
}

// trySensitivity runs a healthy scenario, and then the same run with one host as slow as its verdict says would show.
// The trial's tally counts nothing if the verdict makes no such promise.
func trySensitivity(seed uint64) (*trial, error) {
	kinds := healthyScenarios()
	s := kinds[seed%uint64(len(kinds))]
	sound, err := try(s, seed)
	if err != nil {
		return nil, err
	}
	slowdown, except, stated := statedSensitivity(sound.result.Reason)
	excepted := func(host string) bool { return slices.Contains(except, host) }
	covered := slices.DeleteFunc(slices.Clone(sound.names), excepted)
	if !stated || len(covered) == 0 {
		return &trial{}, nil
	}
	host := pick(sound.rng, covered...)

	m := s.build(seed)
	m.stretchedHost, m.stretchFactor = slices.Index(m.names, host), slowdown
	result, err := m.test()
	if err != nil {
		return nil, fmt.Errorf("%s, seed %d, with %s slower: %w", s.name, seed, host, err)
	}
	shown := slices.ContainsFunc(result.Findings, func(f diagnose.Finding) bool {
		offered := slices.ContainsFunc(f.Alternatives, func(p string) bool { return slices.Contains(wordsOf(p), host) })
		return f.Severity != diagnose.Note && (slices.Contains(f.Hosts, host) || offered)
	})
	t := &trial{machine: m, scenario: s, result: result}
	mistake := fmt.Sprintf("%s is %.2f times slower and does not show, after: %s", host, slowdown, sound.result.Reason)
	t.expect(&t.tally.right, shown && result.Verdict != diagnose.Healthy, mistake)
	return t, nil
}
