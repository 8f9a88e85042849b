package slurmrest

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"linktest/internal/base/exit"
	"linktest/launcher/internal/slurm"
)

const (
	oldestVersion = 38
	newestVersion = 45
	maxReply      = 16 << 20
	unknownJob    = 2017 // Slurm's ESLURM_INVALID_JOB_ID
)

// Client talks to one slurmrestd.
type Client struct {
	base    *url.URL
	http    *http.Client
	token   Token
	version int // the last number of the API's version; 0 until it is known
	stderr  io.Writer
}

// New returns a client for http://HOST:PORT, https://HOST or unix:PATH, whose warnings go to stderr.
func New(address string, token Token, stderr io.Writer) (*Client, error) {
	base, err := url.Parse(address)
	// Without connections to reuse, net/http never repeats a request on its own.
	transport := &http.Transport{DisableKeepAlives: true, Proxy: http.ProxyFromEnvironment}
	switch {
	case err == nil && base.Scheme == "unix":
		socket := cmp.Or(base.Opaque, base.Host+base.Path)
		base, transport.Proxy = &url.URL{Scheme: "http", Host: "localhost"}, nil
		transport.DialContext = func(ctx context.Context, _, _ string) (net.Conn, error) {
			return new(net.Dialer).DialContext(ctx, "unix", socket)
		}
	case err != nil || base.Scheme != "http" && base.Scheme != "https" || base.Host == "":
		return nil, exit.Usagef("--rest takes http://HOST:PORT, https://HOST or unix:PATH")
	case token == "":
		return nil, exit.Usagef("--rest needs a token: export $(scontrol token), or give --token-file")
	}
	return &Client{base: base, token: token, stderr: stderr, http: &http.Client{
		Transport: transport,
		Timeout:   time.Minute,
		// A redirect would take the token to a host that the user did not name.
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}}, nil
}

// refusal is a reply that is not a success.
type refusal struct {
	status  int
	number  int // Slurm's, or 0 if the reply has none
	message string
}

func (r *refusal) Error() string {
	text := fmt.Sprintf("slurmrestd: %s (HTTP %d)", r.message, r.status)
	if r.status == http.StatusUnauthorized || r.status == http.StatusNetworkAuthenticationRequired || strings.Contains(r.message, "Unspecified error") {
		text += "; is the token valid? `scontrol token` makes a new one"
	}
	return text
}

func (c *Client) url(version int, path string) *url.URL {
	return c.base.JoinPath(fmt.Sprintf("/slurm/v0.0.%d/%s", version, path))
}

// exchange makes one request, and fails with a refusal if the daemon reports an error.
func (c *Client) exchange(ctx context.Context, method string, u *url.URL, body []byte) (*reply, error) {
	request, err := http.NewRequestWithContext(ctx, method, u.String(), bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Header.Set("Accept", "application/json")
	if body != nil {
		request.Header.Set("Content-Type", "application/json")
	}
	if c.token != "" {
		request.Header.Set("X-SLURM-USER-TOKEN", string(c.token))
		request.Header.Set("X-SLURM-USER-NAME", c.token.user())
	}
	response, err := c.http.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	data, err := io.ReadAll(io.LimitReader(response.Body, maxReply))
	if err != nil {
		return nil, err
	}
	text := c.token.hide(string(data))
	r := new(reply)
	err = json.Unmarshal([]byte(text), r)
	switch {
	case len(r.Errors) > 0 && r.JobID == 0:
		return nil, &refusal{response.StatusCode, cmp.Or(r.Errors[0].Number, r.Errors[0].Code), words(r.Errors)}
	case response.StatusCode != http.StatusOK && r.JobID == 0:
		return nil, &refusal{status: response.StatusCode, message: fmt.Sprintf("%.200q", strings.TrimSpace(text))}
	case err != nil:
		return nil, fmt.Errorf("the reply is not one of slurmrestd: %w", err)
	}
	return r, nil
}

// negotiate finds the newest version that both sides know.
func (c *Client) negotiate(ctx context.Context) error {
	for version := newestVersion; c.version == 0; version-- {
		if version < oldestVersion {
			return fmt.Errorf("%s offers none of Slurm's APIs v0.0.%d to v0.0.%d", c.base.Redacted(), oldestVersion, newestVersion)
		}
		var refused *refusal
		if _, err := c.exchange(ctx, http.MethodGet, c.url(version, "ping"), nil); err == nil {
			c.version = version
		} else if !errors.As(err, &refused) || refused.status != http.StatusNotFound {
			return err
		}
	}
	return nil
}

func (c *Client) prepare(ctx context.Context, b slurm.Batch) ([]byte, error) {
	// What cannot be translated is refused without troubling the daemon.
	if _, err := requestBody(b, newestVersion, c.token); err != nil {
		return nil, err
	}
	if err := c.negotiate(ctx); err != nil {
		return nil, err
	}
	return requestBody(b, c.version, c.token)
}

// Describe returns the request that Submit would make, without its token.
func (c *Client) Describe(ctx context.Context, b slurm.Batch) (string, error) {
	body, err := c.prepare(ctx, b)
	return fmt.Sprintf("POST %s\n%s", c.url(c.version, "job/submit").Redacted(), body), err
}

// Submit sends a job and returns its id. It never sends one twice.
func (c *Client) Submit(ctx context.Context, b slurm.Batch) (string, error) {
	body, err := c.prepare(ctx, b)
	if err != nil {
		return "", err
	}
	r, err := c.exchange(ctx, http.MethodPost, c.url(c.version, "job/submit"), body)
	if err == nil && r.JobID == 0 {
		err = errors.New("the reply has no job id")
	}
	var refused *refusal
	if errors.As(err, &refused) && (refused.status < http.StatusInternalServerError || refused.number != 0 && !refused.timedOut()) {
		return "", err
	}
	if err != nil {
		return "", fmt.Errorf("%w; %w", err, slurm.ErrMaybeSubmitted)
	}
	if notes := slices.Concat(r.Errors, r.Warnings); len(notes) > 0 {
		fmt.Fprintln(c.stderr, "linktest: warning: slurmrestd:", words(notes))
	}
	return fmt.Sprint(r.JobID), nil
}

// timedOut says whether slurmrestd, in turn, got no answer from the controller.
func (r *refusal) timedOut() bool {
	return r.number >= 1000 && r.number < 2000 && r.number != 1007 || r.number >= 5000 && r.number < 6000
}

func (c *Client) job(ctx context.Context, id string) (*job, error) {
	r, err := c.exchange(ctx, http.MethodGet, c.url(c.version, "job/"+id), nil)
	var refused *refusal
	if errors.As(err, &refused) && refused.number == unknownJob || err == nil && len(r.Jobs) == 0 {
		return nil, fmt.Errorf("job %s %w", id, slurm.ErrUnknownJob)
	}
	if err != nil {
		return nil, err
	}
	return &r.Jobs[0], nil
}

// Status asks how a job that this client submitted stands.
func (c *Client) Status(ctx context.Context, id string) (slurm.Status, error) {
	j, err := c.job(ctx, id)
	if err != nil {
		return slurm.Status{}, err
	}
	return j.status(), nil
}

// Output returns the file that takes a job's output, or "" if that cannot be told.
func (c *Client) Output(ctx context.Context, id string) string {
	j, err := c.job(ctx, id)
	if err != nil {
		return ""
	}
	return j.output(id)
}
