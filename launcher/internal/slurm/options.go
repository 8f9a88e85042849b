package slurm

import (
	"fmt"
	"io"
	"strings"

	"github.com/spf13/pflag"
)

// The options of sbatch that linktest can read, each with its letter if it has one.
const (
	valueOptions = "account/A chdir/D comment constraint/C cpus-per-task/c dependency/d error/e exclude/x export " +
		"gpus/G gpus-per-node gpus-per-task gres hint job-name/J licenses/L mail-type mail-user mem mem-per-cpu " +
		"nodelist/w nodes/N ntasks/n ntasks-per-node output/o partition/p qos/q reservation signal time/t time-min " +
		"wait-all-nodes wckey"
	switchOptions = "exclusive hold/H no-kill/k no-requeue oversubscribe/s requeue"
)

// Switch is the value of an option that was given without one.
const Switch = "true"

// Option is an option of sbatch, under its long name.
type Option struct{ Name, Value string }

// IsSwitch says whether the option needs no value.
func (o Option) IsSwitch() bool { return OptionSet().Lookup(o.Name).NoOptDefVal != "" }

// String returns the option as a word of sbatch's command line.
func (o Option) String() string {
	if o.Value == Switch && o.IsSwitch() {
		return "--" + o.Name
	}
	return "--" + o.Name + "=" + o.Value
}

// OptionSet declares the options that linktest can read.
func OptionSet() *pflag.FlagSet {
	set := pflag.NewFlagSet("sbatch", pflag.ContinueOnError)
	set.SetOutput(io.Discard)
	for option := range strings.FieldsSeq(valueOptions + " " + switchOptions) {
		name, letter, _ := strings.Cut(option, "/")
		set.StringP(name, letter, "", "")
	}
	for option := range strings.FieldsSeq(switchOptions) {
		name, _, _ := strings.Cut(option, "/")
		set.Lookup(name).NoOptDefVal = Switch
	}
	return set
}

// ParseOptions returns the options among sbatch's words, in order. One that is
// not in OptionSet is an error if strict, and is otherwise passed over.
func ParseOptions(words []string, strict bool) ([]Option, error) {
	set := OptionSet()
	set.ParseErrorsAllowlist.UnknownFlags = !strict
	var options []Option
	err := set.ParseAll(words, func(flag *pflag.Flag, value string) error {
		options = append(options, Option{flag.Name, value})
		return nil
	})
	if err == nil && strict && set.NArg() > 0 {
		err = fmt.Errorf("%q is not an option", set.Arg(0))
	}
	return options, err
}
