package main

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/pflag"

	"linktest/launcher/internal/cli"
	"linktest/launcher/internal/profile"
)

func TestThePagesAreCurrent(t *testing.T) {
	for name, want := range pages() {
		if got, _ := os.ReadFile(filepath.Join("../../../docs", name)); string(got) != want {
			t.Errorf("docs/%s is out of date; run `make docs`", name)
		}
	}
}

// names lists every command, flag and profile key.
func names() (list []string) {
	root := cli.Root()
	for _, cmd := range append(root.Commands(), root) {
		list = append(list, cmd.Name())
		cmd.Flags().VisitAll(func(f *pflag.Flag) {
			if list = append(list, cmd.Name()+" --"+f.Name); f.Shorthand != "" {
				list = append(list, cmd.Name()+" -"+f.Shorthand+" --"+f.Name)
			}
		})
	}
	table := ""
	for _, m := range regexp.MustCompile(`(?m)^(?:(\[\w+\])|(?:# )?(\w+) = )`).FindAllStringSubmatch(profile.FullTemplate(), -1) {
		if m[1] != "" {
			table = m[1]
		} else {
			list = append(list, table+" "+m[2])
		}
	}
	return list
}

// Scripts rely on every released name. Add new ones to the file; never take one out. Each
// line is a command or table followed by its names, where -x=--long ties a letter to its flag.
func TestReleasedNamesStillExist(t *testing.T) {
	text, err := os.ReadFile("testdata/released.txt")
	if err != nil {
		t.Fatal(err)
	}
	have := names()
	for line := range strings.Lines(string(text)) {
		owners, rest, _ := strings.Cut(line, ":")
		for owner := range strings.FieldsSeq(owners) {
			if !strings.HasPrefix(owner, "[") && !slices.Contains(have, owner) {
				t.Errorf("the command %s is gone", owner)
			}
			for name := range strings.FieldsSeq(rest) {
				if !slices.Contains(have, owner+" "+strings.ReplaceAll(name, "=", " ")) {
					t.Errorf("%s has lost %s", owner, name)
				}
			}
		}
	}
}
