package profile

import "github.com/spf13/pflag"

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
