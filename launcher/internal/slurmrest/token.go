package slurmrest

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"io"
	"os"
	"regexp"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"linktest/internal/base/exit"
)

// Token is a JSON web token. Whoever has it acts as its user, so it goes only into a request's header.
type Token string

var tokenText = regexp.MustCompile(`^(?:(?:export )?SLURM_JWT=)?["']?([\w.~+/=-]+)["']?$`)

// LoadToken reads a token from a file, bare or as `scontrol token` prints it, or else from SLURM_JWT.
func LoadToken(path string) (Token, error) {
	text, source := os.Getenv("SLURM_JWT"), "SLURM_JWT"
	if path != "" {
		file, err := os.Open(path)
		if err != nil {
			return "", exit.Usagef("--token-file: %w", err)
		}
		defer file.Close()
		data, err := io.ReadAll(io.LimitReader(transform.NewReader(file, unicode.BOMOverride(transform.Nop)), 1<<16))
		if err != nil {
			return "", exit.Usagef("--token-file: %w", err)
		}
		text, source = string(data), path
	} else if text == "" {
		return "", nil
	}
	m := tokenText.FindStringSubmatch(strings.TrimSpace(text))
	if m == nil {
		return "", exit.Usagef("%s does not hold just one token", source)
	}
	return Token(m[1]), nil
}

// user returns whose token this is. Slurm 22.05 wants to be told.
func (t Token) user() string {
	var claims struct{ Sun, Username string }
	if parts := strings.Split(string(t), "."); len(parts) == 3 {
		payload, _ := base64.RawURLEncoding.DecodeString(parts[1])
		_ = json.Unmarshal(payload, &claims) // judging the token is the daemon's job
	}
	return cmp.Or(claims.Sun, claims.Username, os.Getenv("USER"))
}

func (t Token) in(text string) bool { return t != "" && strings.Contains(text, string(t)) }

// hide takes the token out of a reply, such as a proxy's error page that quotes the request.
func (t Token) hide(text string) string {
	if !t.in(text) {
		return text
	}
	return strings.ReplaceAll(text, string(t), "(token)")
}
