package profile

import (
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/spf13/pflag"
	"golang.org/x/text/encoding/unicode"

	"linktest/internal/base/exit"
)

const clean = `#!/usr/bin/env linktest
#SBATCH --nodes=8
[test]
mode = "ucp"
size = ["8", "64KiB"]
all_to_all = true
timeout = "2s"
[buffers]
seed = 42
`

func load(t testing.TB, text string, arguments ...string) (*Profile, error) {
	path := filepath.Join(t.TempDir(), "p.toml")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	set := pflag.NewFlagSet("", pflag.ContinueOnError)
	flags := Bind(set)
	if err := set.Parse(arguments); err != nil {
		return nil, err
	}
	p, err := flags.Load(path)
	if err == nil {
		p.Path, p.Text, p.given = "", "", nil
	}
	return p, err
}

func TestAProfileAsPeopleSaveIt(t *testing.T) {
	want, err := load(t, clean)
	if err != nil || want.Modes[0] != "ucp" || want.Sizes[1] != 65536 || want.Timeout != 2*time.Second || !want.RandomBuffers || want.Messages != 100 {
		t.Fatalf("%+v, %v", want, err)
	}
	wide, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(clean)
	for name, text := range map[string]string{
		"BOM":        "\ufeff" + clean,
		"CRLF":       strings.ReplaceAll(clean, "\n", "\r\n"),
		"UTF-16":     wide,
		"blanks":     strings.ReplaceAll(clean, "\n", " \t\n\n"),
		"comments":   strings.ReplaceAll(clean, "\n", " # “why”\n"),
		"upper case": strings.NewReplacer("ucp", "UCX", "KiB", " K", "2s", "2 S", "[test]", "[Test]", "size", "SIZE").Replace(clean),
		"spellings":  strings.NewReplacer("all_to_all = true", `all-to-all = "Yes"`, `"8"`, "8", `"2s"`, "2", "42", `"42"`).Replace(clean),
	} {
		if got, err := load(t, text); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%s: %+v, %v", name, got, err)
		}
	}
}

func TestMistakesAreNamed(t *testing.T) {
	for text, want := range map[string]string{
		"[test]\n\nmesages = 5":             `line 3: unknown key "test.mesages"; did you mean "messages" under \[test\]`,
		"[test]\nnum_warmup_messages = 5":   `did you mean "warmup"`,
		"size = 8":                          `line 1: .*"size" under \[test\]`,
		"[test]\nreport = 'a.pdf'":          `"report" under \[output\]`,
		"[tset]\nsize = 8":                  `line 1: unknown table \[tset\]; did you mean \[test\]`,
		"[test]\nmode = 'tpc'":              `line 2: .*did you mean "tcp"`,
		"[test]\nsize = 64KiB":              `line 2: .*go in quotes`,
		"[test]\nsize = '65,536'":           `one number or several`,
		"[test]\nsize = '1 TiB'":            `past the limit of 64 GiB`,
		"[test]\nmode = “tcp”":              `line 2: .*typographic quotes`,
		"[test]\nmessages = 0":              `outside the range 1 to`,
		"[test]\nmessages = [1, 2]":         `one value, not a list`,
		"[test]\nmessages = true":           `wrong kind of value`,
		"[test]\nsize = []":                 `an item is empty`,
		"[test]\ntimeout = 'soon'":          `not a duration`,
		"[test]\nsize = 1\nSize = 2":        `line 3: test.size is set twice`,
		"[check]\nthreshold = 15":           `not a share`,
		"[check]\nmax_latency = 2":          `needs a unit`,
		"[output]\nfile = '%q.sion'":        `unknown placeholder %q`,
		"[[test]]\nsize = 1":                `write it as \[test\]`,
		strings.Repeat("# filler\n", 1<<17): `larger than 1 MiB`,
	} {
		if _, err := load(t, text); exit.Of(err) != exit.Usage || !regexp.MustCompile(want).MatchString(err.Error()) {
			t.Errorf("%.40q: got %v, want %s", text, err, want)
		}
	}
}

func TestDeclarations(t *testing.T) {
	want := []Class{{"n[01-04,07],m1", false, 90e9 / 8}, {"ndr", true, 48e9}}
	for _, c := range [][]string{
		{`check = {classes = ["n[01-04,07],m1 = 90 Gbit/s", "Feature: ndr = 48 GB/s"], oversubscription = "3:2"}`},
		{`check.classes = "x = 1 GB/s"`, "--class", "n[01-04,07],m1=90Gbit/s", "--class=feature:ndr=48GB/s",
			"--oversubscription=1.5"},
	} {
		if p, err := load(t, c[0], c[1:]...); err != nil || !reflect.DeepEqual(p.Classes, want) ||
			p.Oversubscription != 1.5 {
			t.Errorf("%q: %+v, %v", c, p, err)
		}
	}
	for line, want := range map[string]string{
		`classes = ["n[1-4]"]`:                "write a class like",
		`classes = "a = 1 GB/s, b = 2 GB/s"`:  "write a class like",
		`classes = ["features:ndr = 1 GB/s"]`: "write a class like",
		`classes = ["feature:a&b = 1 GB/s"]`:  "one feature",
		`classes = ["n[1- = 1 GB/s"]`:         `"n[1- = 1 GB/s": `,
		`classes = ["n1 = fast"]`:             `"fast"`,
		`oversubscription = "1:2"`:            "down to that up",
		`oversubscription = nan`:              "not a ratio",
	} {
		if _, err := load(t, "[check]\n"+line); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %s", line, err, want)
		}
	}
}

func TestTextIsNoShape(t *testing.T) {
	busy := strings.Repeat("a.[{=", maxKeys)
	for _, title := range []string{`"\"` + busy + `"`, `'` + busy + `'`, `"""` + "\n\"" + busy + `""""`,
		`'''` + "\n" + busy + `'''`} {
		if _, err := load(t, "# it's "+busy+"\n[output]\ntitle = "+title); err != nil {
			t.Errorf("%.20s: %.200v", title, err)
		}
	}
}

func TestFlagsBeatTheProfile(t *testing.T) {
	p, err := load(t, clean+"[output]\ntitle = 'kept'", "-s", "1k", "--size", "2k", "--alltoall=false", "--bidir", "--quick", "-n", "7")
	if err != nil || !reflect.DeepEqual(p.Sizes, []int64{1024, 2048}) || p.AllToAll || p.Kernel != "bidirectional" || p.Title != "kept" ||
		p.Messages != 7 || p.Timeout != 2*time.Second || p.Rounds != 4 {
		t.Errorf("%+v, %v", p, err)
	}
	if _, err := load(t, "", "--bidirectional", "--unidirectional"); err == nil {
		t.Error("two kernels were accepted")
	}
}

var commentedKey = regexp.MustCompile(`(?m)^# (\w+ = )`)

func TestTheFirstProfileFitsAScreenAndMeansWhatTheFullOneDoes(t *testing.T) {
	lines := strings.Split(Template, "\n")
	if len(lines) > 24 || slices.ContainsFunc(lines, func(line string) bool { return len(line) > 80 }) {
		t.Errorf("it is larger than 80 by 24:\n%s", Template)
	}
	if _, err := load(t, commentedKey.ReplaceAllString(Template, "$1")); err != nil {
		t.Error(err)
	}
	var loaded []*Profile
	for _, text := range []string{Template, FullTemplate()} {
		p, err := load(t, text)
		if err != nil {
			t.Fatal(err)
		}
		p.Path, p.Text, p.given = "", "", nil
		loaded = append(loaded, p)
	}
	if !reflect.DeepEqual(loaded[0], loaded[1]) {
		t.Errorf("short: %+v\nfull: %+v", loaded[0], loaded[1])
	}
}

func TestEveryLineOfTheFullTemplateIsValid(t *testing.T) {
	p := Default()
	p.Text = commentedKey.ReplaceAllString(FullTemplate(), "$1")
	if err := p.decode(); err != nil || len(p.given) != len(p.settings()) {
		t.Errorf("%d of %d settings: %v", len(p.given), len(p.settings()), err)
	}
}

func TestExpandName(t *testing.T) {
	got, err := ExpandName("%j/%F_%Y%m%d-%H%M%S%%j", "17", time.Date(2026, 3, 4, 5, 6, 7, 0, time.UTC))
	if want := "17/2026-03-04_20260304-050607%j"; got != want || err != nil {
		t.Errorf("got %q, %v", got, err)
	}
}

func FuzzProfile(f *testing.F) {
	f.Add(clean)
	f.Add("test.size = [[1], {a = 2}]\ncheck = {threshold = '1 %'}")
	f.Fuzz(func(t *testing.T, text string) {
		p := Default()
		p.Text = text
		if p.locate(p.decode()) == nil && (len(p.Sizes) == 0 || len(p.Modes) == 0 || p.Messages < 1 || p.Buffers < 1 || p.Timeout <= 0) {
			t.Errorf("accepted %+v", p)
		}
	})
}
