// Command manual writes the pages that follow from the declarations of commands and settings.
//
//	manual docs FOLDER    commands.md and profile.md
//	manual man FOLDER     the man pages
package main

import (
	"fmt"
	"log"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/cobra/doc"
	"github.com/spf13/pflag"

	"linktest/internal/base/version"
	"linktest/launcher/internal/cli"
	"linktest/launcher/internal/profile"
)

func main() {
	log.SetFlags(0)
	if len(os.Args) != 3 {
		log.Fatal("usage: manual docs|man FOLDER")
	}
	if os.Args[1] == "man" {
		header := &doc.GenManHeader{Section: "1", Source: "linktest " + version.Number, Manual: "linktest manual"}
		if err := doc.GenManTree(cli.Root(), header, os.Args[2]); err != nil {
			log.Fatal(err)
		}
		return
	}
	for name, text := range pages() {
		if err := os.WriteFile(filepath.Join(os.Args[2], name), []byte(text), 0o666); err != nil {
			log.Fatal(err)
		}
	}
}

const generated = "<!-- `make docs` writes this page from the declarations in the source. -->\n"

func pages() map[string]string {
	return map[string]string{"profile.md": generated + profileHead + profile.Reference(), "commands.md": generated + commands()}
}

const profileHead = `# Profile and run flags

A profile is a TOML file; ` + "`linktest init`" + ` writes one. Every key has a flag, and flags beat the profile.
` + "`#SBATCH`" + ` lines above the first table describe the allocation ([Slurm](slurm.md)).

| Kind of value | Examples |
|---|---|
| Size | ` + "`65536`, `\"64KiB\"`, `\"64 k\"`" + `; ` + "`\"64kB\"`" + ` is 64,000 |
| List | ` + "`[8, \"1MiB\"]`" + ` in a profile, ` + "`8,1MiB`" + ` after a flag |
| Duration | ` + "`\"2s\"`, `\"500ms\"`, `\"1h 30m\"`" + `; a bare number is seconds |
| Rate | ` + "`\"100 Gbit/s\"`, `\"11 GiB/s\"`" + ` |
| Share | ` + "`\"15%\"`, `0.15`" + ` |
| Switch | ` + "`true`, `false`" + `; ` + "`--serial`, `--serial=false`" + ` |

Case does not matter in keys, units or the names of modes, and ` + "`-` and `_`" + ` are the same in keys and flags.
The file may have a byte order mark or Windows line ends, though sbatch itself refuses those: use ` + "`linktest submit`" + `.
An unknown key or a bad value ends the program with status 2 before anything starts.
`

// commands describes every command, with the flags that are not run flags.
func commands() string {
	root := cli.Root()
	run := pflag.NewFlagSet("run", pflag.ContinueOnError)
	profile.Bind(run)
	var b strings.Builder
	fmt.Fprintf(&b, "# Commands\n\n```text\n%s\n```\n\nResults go to stdout, progress and warnings to stderr.\n", root.Long)
	for _, cmd := range root.Commands() {
		if cmd.Hidden && !strings.HasPrefix(cmd.Name(), "mympingpong") {
			continue
		}
		describe(&b, cmd, run)
	}
	return b.String()
}

func describe(b *strings.Builder, cmd *cobra.Command, run *pflag.FlagSet) {
	use := "linktest " + cmd.Use
	if cmd.Hidden { // reached by the program's name
		use = cmd.Use
	}
	text := cmd.Short + "."
	if cmd.Long != "" {
		text = cmd.Long
	}
	var shared []string
	own := pflag.NewFlagSet("", pflag.ContinueOnError)
	cmd.Flags().VisitAll(func(f *pflag.Flag) {
		if like := run.Lookup(f.Name); like != nil && like.Usage == f.Usage {
			shared = append(shared, "`--"+f.Name+"`")
		} else {
			own.AddFlag(f)
		}
	})
	fmt.Fprintf(b, "\n## %s\n\n```text\n%s\n\n%s\n", cmd.Name(), use, text)
	if cmd.Example != "" {
		fmt.Fprintf(b, "\nExamples:\n%s\n", cmd.Example)
	}
	if own.HasAvailableFlags() {
		fmt.Fprintf(b, "\nFlags:\n%s", own.FlagUsagesWrapped(120))
	}
	b.WriteString("```\n")
	if cmd.Flags().Lookup("num-messages") != nil {
		b.WriteString("\nIt also takes the [run flags](profile.md).\n")
	} else if shared != nil {
		fmt.Fprintf(b, "\nOf the [run flags](profile.md) it takes %s.\n", strings.Join(shared, ", "))
	}
}
