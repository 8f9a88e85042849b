package slurmrest

import (
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"

	"linktest/internal/base/exit"
	"linktest/launcher/internal/slurm"
)

const secret = "e30.eyJzdW4iOiJhbm4ifQ.c2ln" // for the user ann

func batch(options string) slurm.Batch {
	return slurm.Batch{Script: "#!/bin/sh\n#SBATCH " + options + "\n"}
}

// recorded answers with one of Slurm 25.11's replies, which testdata has as CASE.STATUS.json.
func recorded(name string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		status, _ := strconv.Atoi(strings.Split(name, ".")[1])
		body, _ := os.ReadFile(filepath.Join("testdata", name+".json"))
		w.WriteHeader(status)
		_, _ = w.Write(body)
	}
}

// daemon plays a slurmrestd that has v0.0.44, and counts the requests other than pings.
func daemon(t *testing.T, handler http.HandlerFunc) (*Client, *atomic.Int32) {
	t.Helper()
	requests := new(atomic.Int32)
	mux := http.NewServeMux()
	mux.HandleFunc("GET /api/slurm/v0.0.44/ping", func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "{}") })
	mux.HandleFunc("/api/slurm/v0.0.44/job/", func(w http.ResponseWriter, r *http.Request) {
		if requests.Add(1); r.Header.Get("X-SLURM-USER-TOKEN") != secret || r.Header.Get("X-SLURM-USER-NAME") != "ann" {
			t.Errorf("the request has the header %v", r.Header)
		}
		handler(w, r)
	})
	server := httptest.NewServer(mux)
	t.Cleanup(server.Close)
	client, err := New(server.URL+"/api/", secret, io.Discard)
	if err == nil {
		err = client.negotiate(t.Context())
	}
	if err != nil {
		t.Fatal(err)
	}
	return client, requests
}

func TestSubmitIsSentOnce(t *testing.T) {
	for name, c := range map[string]struct {
		handler http.HandlerFunc
		want    string
		unsure  bool
	}{
		"accepted": {recorded("submit.200"), "job 1", false},
		"refused":  {recorded("submit-bad-partition.500"), "Invalid partition name", false},
		"expired":  {recorded("job-bad-token.511"), "is the token valid?", false},
		"cut off":  {func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }, "EOF", true},
		"proxy": {func(w http.ResponseWriter, _ *http.Request) {
			http.Error(w, "no answer for "+secret, http.StatusGatewayTimeout)
		}, "for (token)", true},
		"redirect": {func(w http.ResponseWriter, r *http.Request) {
			http.Redirect(w, r, "other", http.StatusTemporaryRedirect)
		}, "HTTP 307", false},
		"controller is silent": {func(w http.ResponseWriter, _ *http.Request) {
			http.Error(w, `{"errors":[{"error":"Socket timed out","error_number":5004}]}`, 500)
		}, "Socket timed out", true},
	} {
		client, requests := daemon(t, c.handler)
		id, err := client.Submit(t.Context(), batch("-N2"))
		got := "job " + id
		if err != nil {
			got = err.Error()
		}
		if !strings.Contains(got, c.want) || strings.Contains(got, "may have been submitted") != c.unsure || requests.Load() != 1 {
			t.Errorf("%s: %q after %d requests", name, got, requests.Load())
		}
	}
}

func TestStatusOfEveryVersion(t *testing.T) {
	literal := func(job string) http.HandlerFunc {
		return func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, `{"jobs":[`+job+`]}`) }
	}
	for _, c := range []struct {
		handler http.HandlerFunc
		want    slurm.Status
	}{
		{recorded("job-running.200"), slurm.Status{State: "RUNNING", Reason: "None"}},
		{recorded("job-exit3.200"), slurm.Status{State: "FAILED", Reason: "NonZeroExitCode", Exit: 3}},
		{literal(`{"job_state":["CANCELLED","COMPLETING"]}`), slurm.Status{State: "COMPLETING"}},
		{literal(`{"job_state":"FAILED","exit_code":{"set":true,"number":768}}`), slurm.Status{State: "FAILED", Exit: 3}},
		{literal(`{"job_state":"FAILED","exit_code":768}`), slurm.Status{State: "FAILED", Exit: 3}},
		{literal(`{"job_state":"CANCELLED","exit_code":15}`), slurm.Status{State: "CANCELLED"}},
	} {
		client, _ := daemon(t, c.handler)
		if got, err := client.Status(t.Context(), "1"); got != c.want || err != nil {
			t.Errorf("got %+v, %v; want %+v", got, err, c.want)
		}
	}
	client, _ := daemon(t, recorded("job-unknown.404"))
	if _, err := client.Status(t.Context(), "999"); !errors.Is(err, slurm.ErrUnknownJob) {
		t.Errorf("an unknown job gives %v", err)
	}
}

func TestTranslation(t *testing.T) {
	for _, c := range []struct {
		version       int
		options, want string
	}{
		{38, "-N 2 -N4", `"nodes":"4"`},
		{38, "-t 1-2", `"time_limit":1560`},
		{38, "-k", `"no_kill":"set"`},
		{38, "--export=NONE", `"environment":{"PATH":"/bin"}`},
		{39, "-t 1:01", `"time_limit":{"infinite":false,"number":2,"set":true}`},
		{39, "--gres=gpu:2", `"tres_per_node":"gres:gpu:2"`},
		{38, "--gpus=8 --gpus-per-task=a100:1", `"gpus":"8","gpus_per_task":"a100:1"`},
		{44, "-G2 -G8 --gpus-per-task=a100:1", `"tres_per_job":"gres/gpu:8","tres_per_task":"gres/gpu:a100:1"`},
		{44, "--wait-all-nodes=1", `"wait_all_nodes":1`},
		{44, "--hint=nomultithread", `"threads_per_core":1`},
		{44, "--hint=multithread", `"SLURM_HINT=multithread"`},
		{44, "--time=2:03:00", `"number":123`},
		{44, "--time=unlimited", `"infinite":true`},
		{44, "--mem=2g", `"memory_per_node":{"infinite":false,"number":2048,"set":true}`},
		{44, "--mem=300", `"number":300`},
		{44, "--exclusive -w n[1-2]", `"required_nodes":["n[1-2]"]`},
		{44, "--signal=B:USR1@30", `"kill_warning_flags":["BATCH_JOB"],"kill_warning_signal":"USR1"`},
		{44, "--export=COPY,A=b", `"A=b"`},
		{44, "--export=ALL", `"OTHER=x"`},
		{44, "-N1 hetjob -N2", `{"jobs":[{`},
	} {
		t.Setenv("PATH", "/bin")
		t.Setenv("OTHER", "x")
		t.Setenv("SLURM_JWT", secret)
		t.Setenv("COPY", "Bearer "+secret)
		body, err := requestBody(batch(c.options), c.version, secret)
		var tree any
		if err = errors.Join(err, json.Unmarshal(body, &tree)); err != nil {
			t.Fatal(c.options, err)
		}
		compact, _ := json.Marshal(tree)
		got := string(compact)
		if !strings.Contains(got, c.want) || strings.Contains(got, secret) || strings.Contains(got, "OTHER") != (c.options == "--export=ALL") {
			t.Errorf("%s for v0.0.%d is %s; want %s", c.options, c.version, got, c.want)
		}
	}
	for _, options := range []string{"--switches=1", "-t soon", "--mem=1.5G", "--no-kill=off", "--exclusive=topo",
		"stray",
		"--hint=fast", "--wait-all-nodes=2", "-n0", "--signal=USR1"} {
		if _, err := requestBody(batch(options), 38, secret); exit.Of(err) != exit.Usage {
			t.Errorf("%s gives %v, want a refusal", options, err)
		}
	}
}

func TestTokenFileAsPeopleSaveIt(t *testing.T) {
	path := filepath.Join(t.TempDir(), "token")
	for text, good := range map[string]bool{
		secret: true, "\ufeffSLURM_JWT=" + secret + " \r\n": true, "export SLURM_JWT='" + secret + "'\n": true,
		"": false, secret + "\n" + secret: false,
	} {
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		if token, err := LoadToken(path); (token == secret) != good || (err == nil) != good || !good && strings.Contains(err.Error(), secret) {
			t.Errorf("%q gives %q, %v", text, token, err)
		}
	}
}
