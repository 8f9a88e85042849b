package profile

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// sample returns a value of the setting in TOML.
func (s setting) sample() string {
	switch text := cmp.Or(s.initial, s.example); s.kind {
	case boolKind:
		return "true"
	case numberKind:
		return text
	default:
		return strconv.Quote(text)
	}
}

const templateHead = `#!/usr/bin/env linktest
#SBATCH --nodes=4 --time=10
#SBATCH --exclusive --no-kill --no-requeue

# Set --nodes above, then 'sbatch FILE'. Try it here with 'linktest run FILE'.
`

// Template is a first profile for sbatch. It fits a screen of 80 by 24.
const Template = templateHead + `# 'linktest init --full' explains every key.

[test]
mode = "tcp"  # "auto" uses InfiniBand, RoCE, Omni-Path or Slingshot directly
size = "1MiB" # [8, "1MiB"] measures latency too
# interface = "eth1" # by default the fastest that the nodes share
# budget = "8m"      # measure less if need be, to end in time

[output]
file = "linktest-%j.sion" # %j is the job id; the report is linktest-%j.pdf

[check]
enabled = true # a fault fails the job
# min_bandwidth = "90 Gbit/s" # finds a fabric that is slow everywhere
# max_latency = "3us"         # needs a small size
`

// FullTemplate returns the same profile with every setting, most of them commented out.
func FullTemplate() string {
	var b strings.Builder
	b.WriteString(templateHead + "# Slurm reads its lines only above the first table.\n")
	active := []string{"test.mode", "test.size", "test.messages", "test.warmup", "output.file", "check.enabled"}
	current := ""
	for _, s := range Default().settings() {
		table, name, _ := strings.Cut(s.key, ".")
		if table != current {
			current = table
			fmt.Fprintf(&b, "\n[%s]\n", table)
		}
		prefix := "# "
		if slices.Contains(active, s.key) {
			prefix = ""
		}
		if s.key == "output.file" {
			s.initial = "linktest-%j.sion"
		}
		fmt.Fprintf(&b, "\n## %s\n%s%s = %s\n", s.help, prefix, name, s.sample())
	}
	return b.String()
}

// Reference returns Markdown tables of all settings.
func Reference() string {
	var b strings.Builder
	code := func(s string) string {
		if s == "" {
			return ""
		}
		return "`" + s + "`"
	}
	current := "none yet"
	for _, s := range append(Default().settings(), kernelShortcuts()...) {
		table, name, _ := strings.Cut(s.key, ".")
		if table != current {
			current = table
			heading := "Flags without a key"
			if table != "" {
				heading = code("[" + table + "]")
			}
			fmt.Fprintf(&b, "\n## %s\n\n| Key | Flags | Default | Meaning |\n|---|---|---|---|\n", heading)
		}
		var flags []string
		if s.short != "" {
			flags = append(flags, code("-"+s.short))
		}
		for _, flag := range append([]string{s.flag}, s.aliases...) {
			flags = append(flags, code("--"+flag))
		}
		initial := code(s.initial)
		if s.quick != "" {
			initial = strings.TrimSpace(initial + " (quick: " + code(s.quick) + ")")
		}
		fmt.Fprintf(&b, "| %s | %s | %s | %s |\n", code(name), strings.Join(flags, ", "), initial, s.help)
	}
	return b.String()
}
