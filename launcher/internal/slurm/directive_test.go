package slurm

import (
	"fmt"
	"strings"
	"testing"
)

func TestParseDirectives(t *testing.T) {
	for script, want := range map[string]string{
		"#!/bin/sh\n\n# note\n#SBATCH -N2 --time 5 # why\n#SBATCH\t-k": `[["-N2" "--time" "5" "-k"]]`,
		`#SBATCH --comment="a # 'b'" -J '' c\#d "e\"f"`:                `[["--comment=a # 'b'" "-J" "" "c#d" "e\"f"]]`,
		"#SBATCH -N1\n#SBATCH hetjob\n#SBATCH -N2":                     `[["-N1"] ["-N2"]]`,
		"#SBATCH -N1\n[test]\n#SBATCH -N2 'open":                       `[["-N1"]]`,
		"#SBATCH --comment='it’s – fine'":                              `[["--comment=it’s – fine"]]`,
		"\n#SBATCH -J 'open":                                           "line 2: #SBATCH has a quote that is not closed",
		"#SBATCH –nodes=2":                                             "typographic –",
		"#SBATCH -J “a b”":                                             "typographic “",
	} {
		d, err := ParseDirectives(script)
		if got := fmt.Sprintf("%q %v", d.Components, err); !strings.Contains(got, want) {
			t.Errorf("%q gives %s, want %s", script, got, want)
		}
	}
}

func TestScriptWarnings(t *testing.T) {
	const top = "#!/usr/bin/env linktest\n#SBATCH --no-kill\n"
	for script, want := range map[string]string{
		top + "##SBATCH -N2\n# sbatch reads the lines above\n": "",
		"[test]\n":                            "",
		top + "[test]\n#SBATCH -N2\n":         `line 4: Slurm ignores "#SBATCH -N2"; move it above the first setting, on line 3`,
		top + "  #SBATCH -N2":                 "line 3: Slurm ignores",
		top + "# SBATCH -N2":                  "line 3: Slurm ignores",
		top + "#sbatch -N2":                   "line 3: Slurm ignores",
		"#!/usr/bin/env linktest\n[test]":     "lacks #SBATCH --no-kill",
		top + "#SBATCH hetjob\n#SBATCH -N2\n": "lacks #SBATCH --no-kill",
	} {
		if got := strings.Join(ScriptWarnings(script), "\n"); !strings.Contains(got, want) || (got == "") != (want == "") {
			t.Errorf("%q gives %q, want %q", script, got, want)
		}
	}
}

func FuzzDirectives(f *testing.F) {
	f.Add("#!/bin/sh\n#SBATCH -N2 --comment=\"a b\" \\# 'c' # d\n#SBATCH hetjob -k --exclusive=user\nx\n #SBATCH -t5")
	f.Add("#SBATCH - -- --=x -h -kN --unknown value \xff")
	f.Fuzz(func(t *testing.T, script string) {
		d, err := ParseDirectives(script)
		if err != nil {
			return
		}
		for _, words := range d.Components {
			_, _ = ParseOptions(words, false)
			_, _ = ParseOptions(words, true)
			again, err := ParseDirectives(Directive(words...))
			if got, want := fmt.Sprintf("%q", again.Components), fmt.Sprintf("%q", [][]string{words}); err != nil || got != want {
				t.Errorf("%s is written as %q, which reads as %s, %v", want, Directive(words...), got, err)
			}
		}
	})
}
