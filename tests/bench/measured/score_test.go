package main

import (
	"os"
	"path/filepath"
	"testing"
)

func TestSlowingTouchesEveryRowOfOneHost(t *testing.T) {
	rows := []row{
		{"from": "a", "to": "b/c1", "size_bytes": "8", "seconds": "1"},
		{"from": "b", "to": "c", "size_bytes": "8", "seconds": "2"},
		{"from": "a", "to": "bb", "size_bytes": "8", "seconds": "3"},
	}
	path := filepath.Join(t.TempDir(), "slowed.csv")
	if err := writeSlowed(path, rows, "b"); err != nil {
		t.Fatal(err)
	}
	if got, _ := os.ReadFile(path); string(got) != "from,to,size_bytes,seconds\na,b/c1,8,2\nb,c,8,4\na,bb,8,3\n" {
		t.Errorf("got %s", got)
	}
}

func TestBounds(t *testing.T) {
	missing := func(count int) tally { return tally{tried: 100, misses: make([]string, count)} }
	for name, c := range map[string]struct {
		score  score
		passes bool
	}{
		"at the bounds":   {score{healthy: missing(10), slowed: missing(5)}, true},
		"one accused":     {score{spared: missing(1)}, false},
		"too few healthy": {score{healthy: missing(11)}, false},
		"a wrong culprit": {score{culprits: missing(1)}, false},
		"too few named":   {score{slowed: missing(6)}, false},
	} {
		if c.score.passes() != c.passes {
			t.Errorf("%s: passes is not %v", name, c.passes)
		}
	}
}
