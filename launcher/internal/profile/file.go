package profile

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"regexp"
	"strconv"
	"strings"

	"github.com/BurntSushi/toml"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"linktest/internal/base/exit"
)

func (p *Profile) read(path string) error {
	file, err := os.Open(path)
	if err != nil {
		return exit.Usagef("cannot read the profile: %w", err)
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(transform.NewReader(file, unicode.BOMOverride(transform.Nop)), maxProfileBytes+1))
	if err != nil {
		return exit.Usagef("cannot read the profile: %w", err)
	}
	if bytes.HasPrefix(data, []byte("sion")) && bytes.Contains(data, []byte{0}) {
		return exit.Usagef("%s is a result, not a profile; 'linktest inspect', 'check' and 'report' read it", path)
	}
	if len(data) > maxProfileBytes {
		return exit.Usagef("%s is larger than 1 MiB, the limit for a profile", path)
	}
	p.Path, p.Text = path, strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(data))
	return exit.With(exit.Usage, p.locate(p.decode()))
}

// decoder lets the TOML library attach a key's line to an error of ours.
type decoder func(any) error

func (d *decoder) UnmarshalTOML(v any) error { return (*d)(v) }

func (p *Profile) decode() error {
	if err := checkShape(p.Text); err != nil {
		return fmt.Errorf("%s, %w", p.Path, err)
	}
	var tables map[string]toml.Primitive
	meta, err := toml.Decode(p.Text, &tables)
	if err != nil {
		return err
	}
	for _, key := range meta.Keys() {
		item := tables[key[0]]
		if len(key) > 1 {
			var table map[string]toml.Primitive
			if err := meta.PrimitiveDecode(item, &table); err != nil {
				return err
			}
			item = table[key[1]]
		}
		name := strings.ReplaceAll(strings.ToLower(strings.Join(key[:min(len(key), 2)], ".")), "-", "_")
		apply := decoder(func(v any) error { return p.apply(name, v) })
		if err := meta.PrimitiveDecode(item, &apply); err != nil {
			return err
		}
	}
	return nil
}

// apply takes one table header or key of a profile.
func (p *Profile) apply(key string, v any) error {
	_, isTable := v.(map[string]any)
	var tables []string
	for _, s := range p.settings() {
		table, _, _ := strings.Cut(s.key, ".")
		tables = append(tables, table)
		switch {
		case key == table && isTable:
			return nil
		case key == table:
			return fmt.Errorf("%s is a table; write it as [%s]", key, key)
		case key != s.key:
			continue
		case p.Given(s.flag):
			return fmt.Errorf("%s is set twice", key)
		}
		text, err := s.spell(v)
		if err == nil {
			err = p.assign(s, text)
		}
		if err != nil {
			return fmt.Errorf("%s: %w", key, err)
		}
		return nil
	}
	if isTable && !strings.Contains(key, ".") {
		return fmt.Errorf("unknown table [%s]; did you mean [%s]?", key, Nearest(key, tables))
	}
	table, name, _ := strings.Cut(p.nearestKey(key), ".")
	return fmt.Errorf("unknown key %q; did you mean %q under [%s]?", key, name, table)
}

// nearestKey also knows each key by its flag, and prefers the table that was typed.
func (p *Profile) nearestKey(typed string) string {
	table, name, inTable := strings.Cut(typed, ".")
	if !inTable {
		name = table
	}
	keys := map[string]string{}
	var names []string
	for _, s := range p.settings() {
		_, own, _ := strings.Cut(s.key, ".")
		for _, n := range append([]string{own, s.flag}, s.aliases...) {
			n = strings.ReplaceAll(n, "-", "_")
			if keys[n] == "" || strings.HasPrefix(s.key, table+".") {
				keys[n] = s.key
			}
			names = append(names, n)
		}
	}
	return keys[Nearest(name, names)]
}

var thousands = regexp.MustCompile(`^\s*[0-9]{1,3}(,[0-9]{3})+\s*[A-Za-z]*\s*$`)

// spell returns a TOML value as it would follow the setting's flag.
func (s setting) spell(v any) (string, error) {
	switch v := v.(type) {
	case string:
		if s.list && thousands.MatchString(v) {
			return "", fmt.Errorf("%q could be one number or several; leave out the commas, or write a list in [ ]", v)
		}
		return v, nil
	case float64:
		return strconv.FormatFloat(v, 'f', -1, 64), nil
	case int64:
		return strconv.FormatInt(v, 10), nil
	case bool:
		if s.kind == boolKind {
			return strconv.FormatBool(v), nil
		}
	case []any:
		if !s.list {
			return "", errors.New("takes one value, not a list")
		}
		items := make([]string, len(v))
		for i, item := range v {
			var err error
			if items[i], err = s.spell(item); err != nil {
				return "", err
			}
		}
		return strings.Join(items, cmp.Or(s.separator, ",")), nil
	}
	return "", fmt.Errorf("has the wrong kind of value; write it like %s", s.sample())
}

var unquoted = regexp.MustCompile(`=\s*(?:[^\s"'\[#]*[A-Za-z%]|[0-9.]+\s+[A-Za-z%])`)

// locate words an error of the TOML library with the file, the line and its text.
func (p *Profile) locate(err error) error {
	var at toml.ParseError
	if !errors.As(err, &at) {
		return err
	}
	lines := strings.Split(p.Text, "\n")
	number := min(max(at.Position.Line, 1), len(lines))
	line, cause := lines[number-1], at.Message
	switch syntax := strings.HasPrefix(cause, "expected") || strings.HasPrefix(cause, "Invalid"); {
	case strings.ContainsAny(line, "“”„‘’") && syntax:
		cause = `the line has typographic quotes; TOML needs straight ones (")`
	case strings.ContainsRune(line, '\u00a0') && syntax:
		cause = "the line has a no-break space; retype its blanks"
	case unquoted.MatchString(line) && syntax:
		cause += `; text and values with a unit go in quotes, as in "64KiB", and true and false are lower case`
	}
	if strings.ContainsFunc(line, func(r rune) bool { return r != '\t' && (!strconv.IsGraphic(r) || r == '\ufffd') }) {
		line = strconv.QuoteToGraphic(line)
	}
	return fmt.Errorf("%s, line %d: %s\n    %.200s", p.Path, number, cause, line)
}
