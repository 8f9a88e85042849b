package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/pflag"

	"linktest/internal/base/shell"
	"linktest/launcher/internal/cli"
	"linktest/launcher/internal/profile"
)

const root = "../../.."

// manual returns the text of each page by its path.
func manual(t *testing.T) map[string]string {
	t.Helper()
	paths, _ := filepath.Glob(root + "/docs/*.md")
	texts := map[string]string{}
	for _, path := range append(paths, root+"/README.md", root+"/CHANGELOG.md") {
		text, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		texts[filepath.Clean(path)] = string(text)
	}
	return texts
}

func anchors(text string) (all []string) {
	punctuation := regexp.MustCompile(`[^\w -]`)
	for _, heading := range regexp.MustCompile(`(?m)^#+ (.*)$`).FindAllStringSubmatch(text, -1) {
		all = append(all, strings.ReplaceAll(punctuation.ReplaceAllString(strings.ToLower(heading[1]), ""), " ", "-"))
	}
	return all
}

func TestEveryLinkLeadsSomewhere(t *testing.T) {
	texts := manual(t)
	for page, text := range texts {
		for _, link := range regexp.MustCompile(`\]\(([^):#]*)(?:#([^)]*))?\)`).FindAllStringSubmatch(text, -1) {
			target, anchor := page, link[2]
			if link[1] != "" {
				target = filepath.Join(filepath.Dir(page), link[1])
			}
			if _, err := os.Stat(target); err != nil || anchor != "" && !slices.Contains(anchors(texts[target]), anchor) {
				t.Errorf("%s has the dead link %s", page, link[0])
			}
		}
	}
}

func TestThePagesThatTheSourceNamesExist(t *testing.T) {
	out, err := exec.Command("grep", "-rIoE", "--exclude-dir=.git", `\bdocs/[a-z-]+\.md`, root).Output()
	if err != nil {
		t.Fatal(err)
	}
	for line := range strings.Lines(string(out)) {
		file, page, _ := strings.Cut(strings.TrimSpace(line), ":")
		if _, err := os.Stat(filepath.Join(root, page)); err != nil {
			t.Errorf("%s names %s", file, page)
		}
	}
}

// A command begins a line or a code span, or follows what starts it, and ends where the shell or the span ends it.
var command = regexp.MustCompile("(?m)(?:^ *(?:\\$ )?|`|(?:salloc|srun|mpirun) [^`\n]*?)linktest (-[^`|#&;\n]*|[a-z]+ [^`|#&;\n]*--[^`|#&;\n]*)")

// Most of these need a fabric. tests/slurm runs those that do not.
func TestEveryCommandHasValidFlags(t *testing.T) {
	count := 0
	for page, text := range manual(t) {
		for _, match := range command.FindAllStringSubmatch(text, -1) {
			count++
			cmd, words, err := cli.Root().Find(shell.Split(match[1]))
			if err == nil {
				cmd.InitDefaultHelpFlag()
				cmd.InitDefaultVersionFlag()
				err = cmd.ParseFlags(words)
			}
			if err != nil {
				t.Errorf("%s: linktest %s: %v", page, match[1], err)
			}
		}
	}
	if count < 30 {
		t.Errorf("found only %d commands", count)
	}
}

func TestEveryProfileLoads(t *testing.T) {
	for page, text := range manual(t) {
		for _, block := range regexp.MustCompile("(?s)```toml\n(.*?)```").FindAllStringSubmatch(text, -1) {
			path := filepath.Join(t.TempDir(), "profile.toml")
			if err := os.WriteFile(path, []byte(block[1]), 0o600); err != nil {
				t.Fatal(err)
			}
			if _, err := profile.Bind(new(pflag.FlagSet)).Load(path); err != nil {
				t.Errorf("%s: %v", page, err)
			}
		}
	}
}

func TestEveryMakeTargetExists(t *testing.T) {
	makefile, err := os.ReadFile(root + "/GNUmakefile")
	if err != nil {
		t.Fatal(err)
	}
	for page, text := range manual(t) {
		for _, match := range regexp.MustCompile("(?m)(?:^ *|`|sudo )make ([a-z-]+)").FindAllStringSubmatch(text, -1) {
			if !strings.Contains(string(makefile), "\n"+match[1]+":") {
				t.Errorf("%s: there is no target %s", page, match[1])
			}
		}
	}
}
