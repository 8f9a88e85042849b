package slurm

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"linktest/internal/base/shell"
)

// Directives are the #SBATCH lines of a script.
type Directives struct {
	Components [][]string // the words of the lines that count; more than one list for a heterogeneous job
	Ignored    []string   // a warning for each line that looks like one and does not count
}

// nearDirective matches what is meant as a directive. "##SBATCH" is the custom for one that is not.
var nearDirective = regexp.MustCompile(`(?i)^\s*#[\s!]*SBATCH(\s+\S*[-–—]|\s+hetjob|-)`)

// ParseDirectives reads a script's #SBATCH lines as sbatch does: from the first column,
// and up to the first line that is neither blank nor a comment.
func ParseDirectives(script string) (Directives, error) {
	d := Directives{Components: [][]string{nil}}
	firstSetting := 0
	for i, line := range strings.Split(script, "\n") {
		rest, exact := strings.CutPrefix(line, "#SBATCH")
		switch text := strings.TrimSpace(line); {
		case exact && firstSetting == 0:
			words, err := splitWords(rest)
			if err != nil {
				return d, fmt.Errorf("line %d: %w", i+1, err)
			}
			for _, word := range words {
				if last := len(d.Components) - 1; strings.EqualFold(word, "hetjob") || strings.EqualFold(word, "packjob") {
					d.Components = append(d.Components, nil)
				} else {
					d.Components[last] = append(d.Components[last], word)
				}
			}
		case exact:
			d.Ignored = append(d.Ignored, fmt.Sprintf("line %d: Slurm ignores %q; move it above the first setting, on line %d", i+1, text, firstSetting))
		case nearDirective.MatchString(line):
			d.Ignored = append(d.Ignored, fmt.Sprintf("line %d: Slurm ignores %q; the line must start with exactly #SBATCH", i+1, line))
		case firstSetting == 0 && text != "" && text[0] != '#':
			firstSetting = i + 1
		}
	}
	return d, nil
}

// splitWords knows quotes, backslashes and comments, and expands nothing.
func splitWords(line string) ([]string, error) {
	var words []string
	var word strings.Builder
	var quote rune
	escaped, started := false, false
	for _, r := range line {
		if !escaped && quote == 0 && r == '#' {
			break
		}
		switch {
		case escaped:
			escaped = false
			word.WriteRune(r)
		case quote == 0 && unicode.IsSpace(r):
			if started {
				words = append(words, word.String())
			}
			word.Reset()
			started = false
			continue
		case r == '\\':
			escaped = true
		case r == quote:
			quote = 0
		case quote != 0:
			word.WriteRune(r)
		case r == '"' || r == '\'':
			quote = r
		case strings.ContainsRune("“”‘’", r) || !started && strings.ContainsRune("–—", r):
			return nil, fmt.Errorf("#SBATCH has the typographic %c, which Slurm does not read as a quote or as --", r)
		default:
			word.WriteRune(r)
		}
		started = true
	}
	if quote != 0 {
		return nil, errors.New("#SBATCH has a quote that is not closed")
	}
	if started {
		words = append(words, word.String())
	}
	return words, nil
}

// Directive returns the #SBATCH line that sbatch splits into these words.
func Directive(words ...string) string {
	if len(words) == 0 {
		return ""
	}
	line := "#SBATCH"
	for _, word := range words {
		if shell.Join(word) != word {
			word = `"` + strings.NewReplacer(`\`, `\\`, `"`, `\"`).Replace(word) + `"`
		}
		line += " " + word
	}
	return line + "\n"
}

// ScriptWarnings says what is amiss in a profile that was given to sbatch: lines that
// Slurm ignores, and a missing --no-kill, which Slurm does not reveal of a running job.
// It has nothing to say of a text that is no batch script.
func ScriptWarnings(script string) []string {
	d, err := ParseDirectives(script)
	if err != nil {
		return []string{err.Error()}
	}
	survives := func(word string) bool { return word == "--no-kill" || word == "-k" }
	fragile := func(words []string) bool { return !slices.ContainsFunc(words, survives) }
	if strings.HasPrefix(script, "#!") && slices.ContainsFunc(d.Components, fragile) {
		return append(d.Ignored, "the profile lacks #SBATCH --no-kill: unless sbatch was given that, Slurm ends the whole job when one node dies")
	}
	return d.Ignored
}
