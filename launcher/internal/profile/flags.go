package profile

import (
	"cmp"
	"fmt"
	"os"
	"strconv"

	"github.com/spf13/pflag"

	"linktest/internal/base/exit"
	"linktest/results"
)

// Flags remembers the run flags of a command line, to lay them over a profile.
type Flags struct {
	typed  map[string]string // by the flag's main name
	kernel results.Kernel    // from --bidirectional or --unidirectional
}

// Bind adds the run flags to a flag set, except for names that it has already.
func Bind(set *pflag.FlagSet) *Flags {
	f := &Flags{typed: map[string]string{}}
	for _, s := range Default().settings() {
		define(set, s, func(text string) error {
			if earlier, ok := f.typed[s.flag]; ok && s.list && s.flag != "mode" {
				text = earlier + cmp.Or(s.separator, ",") + text
			}
			f.typed[s.flag] = text
			return s.set(text)
		})
	}
	for _, s := range kernelShortcuts() {
		define(set, s, func(text string) error {
			if on, err := strconv.ParseBool(text); !on {
				return err
			}
			if f.kernel != "" && f.kernel != results.Kernel(s.flag) {
				return fmt.Errorf("it contradicts --%s", f.kernel)
			}
			f.kernel, f.typed["kernel"] = results.Kernel(s.flag), s.flag
			return nil
		})
	}
	return f
}

// Share adds some of the run flags to the flag set of a command that does not measure. It may be called again.
func (f *Flags) Share(set *pflag.FlagSet, names ...string) {
	all := pflag.NewFlagSet("run", pflag.ContinueOnError)
	if f.typed == nil {
		f.typed = map[string]string{}
	}
	Bind(all).typed = f.typed
	for _, name := range names {
		set.AddFlag(all.Lookup(name))
	}
}

// Alone returns the defaults with the flags laid over them, and none of what they imply for a run.
func (f *Flags) Alone() *Profile {
	p := Default()
	for flag, text := range f.typed {
		_ = p.Set(flag, text) // it was tried when it was typed
	}
	return p
}

// kernelShortcuts are LinkTest's flags for the kernels. They have no profile key.
func kernelShortcuts() []setting {
	return []setting{
		{flag: string(results.Bidirectional), aliases: []string{"bidir"}, value: value{kind: boolKind}, help: "short for --kernel bidirectional"},
		{flag: string(results.Unidirectional), value: value{kind: boolKind}, help: "short for --kernel unidirectional"},
	}
}

type flagValue struct {
	kind, initial string
	set           func(string) error
}

func (v flagValue) String() string        { return v.initial }
func (v flagValue) Type() string          { return v.kind }
func (v flagValue) Set(text string) error { return v.set(text) }

func define(set *pflag.FlagSet, s setting, take func(string) error) {
	for i, name := range append([]string{s.flag}, s.aliases...) {
		if set.Lookup(name) != nil {
			continue
		}
		flag := &pflag.Flag{Name: name, Usage: s.help, Value: flagValue{s.kind, s.initial, take}, DefValue: s.initial, Hidden: i > 0}
		if i == 0 && set.ShorthandLookup(s.short) == nil {
			flag.Shorthand = s.short
		}
		if s.kind == boolKind {
			flag.NoOptDefVal = "true"
		}
		set.AddFlag(flag)
	}
}

// Any reports whether a run flag was given.
func (f *Flags) Any() bool { return len(f.typed) > 0 }

// Arguments returns the run flags that were given, for another linktest's command line.
func (f *Flags) Arguments() []string {
	var arguments []string
	for _, s := range Default().settings() {
		if text, ok := f.typed[s.flag]; ok {
			arguments = append(arguments, "--"+s.flag+"="+text)
		}
	}
	return arguments
}

// Load returns the profile at path, or the defaults if path is empty, with the
// flags laid over it. Its errors have the exit status Usage.
func (f *Flags) Load(path string) (*Profile, error) {
	p := Default()
	if path != "" {
		if err := p.read(path); err != nil {
			return nil, err
		}
	}
	for flag, text := range f.typed {
		if err := p.Set(flag, text); err != nil {
			return nil, exit.Usagef("--%s: %w", flag, err)
		}
	}
	if p.Quick && f.typed["quick"] != "" {
		if err := p.overruleFile(f.typed); err != nil {
			return nil, exit.With(exit.Usage, err)
		}
	}
	if mode := os.Getenv("LINKTEST_VCLUSTER_IMPL"); mode != "" && !p.Given("mode") {
		if err := p.Set("mode", mode); err != nil {
			return nil, exit.Usagef("LINKTEST_VCLUSTER_IMPL: %w", err)
		}
	}
	if p.Resume != "" {
		var err error
		if p, err = p.resumed(f.typed); err != nil {
			return nil, exit.Usagef("--resume: %w", err)
		}
	}
	if err := p.settle(); err != nil {
		return nil, exit.With(exit.Usage, err)
	}
	return p, nil
}
