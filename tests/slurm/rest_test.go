package slurm

import (
	"context"
	"encoding/pem"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"strings"
	"testing"

	"linktest/tests/harness"
)

func TestREST(t *testing.T) {
	t.Parallel()
	root := harness.NewCluster(t, 4, "MINICLUSTER_CONF=GresTypes=gpu")
	c := root.User()
	variable := c.Output("scontrol", "token")
	token := strings.TrimPrefix(variable, "SLURM_JWT=")
	c.Write("token", variable+"\r\n")
	c.Write("p.toml", header+brief)
	const address = "http://127.0.0.1:6820"
	submit := func(args ...string) harness.Outcome {
		t.Helper()
		out := c.Run(append([]string{"env", variable, "LINKTEST_COPY=" + token, "linktest", "submit"}, args...)...)
		if strings.Contains(both(out), token) {
			t.Errorf("%v printed the token", args)
		}
		return out
	}
	idOf := func(out harness.Outcome) string { return strings.TrimSpace(out.Want(t, 0).Stdout) }

	has(t, submit("p.toml", "--rest", address, "--dry-run", "--export=ALL").Want(t, 0).Stdout, `^POST .*/slurm/v0\.0\.\d\d/job/submit$`, `"nodes": "4"`)
	has(t, submit("p.toml", "--rest", address, "--", "--switches=1").Want(t, 2).Stderr, "cannot translate.*--switches")
	has(t, submit("p.toml", "--rest", address, "-p", "none").Want(t, 1).Stderr, "nvalid partition")
	has(t, c.Run("env", "SLURM_JWT=wrong", "linktest", "submit", "p.toml", "--rest", address).Want(t, 1).Stderr, "token")
	equal(t, "jobs", c.Output("squeue", "-h"), "")

	out := submit("p.toml", "--rest", address, "--wait", "-N2", "--nodelist=n0[2-3]", "--exclude=n01",
		"--ntasks-per-node=2", "--exclusive",
		"--mem=100", "-J", "a b", "--wait-all-nodes=1", "--hint=nomultithread")
	id := idOf(out)
	whole(t, c.Path(id+".sion"), "n02 n02 n03 n03")
	has(t, out.Stderr, id+`\.sion`)
	has(t, c.Output("scontrol", "show", "job", id), "JobName=a b$", "UserId=tester", "TimeLimit=00:05:00", "Requeue=0", "MinMemoryNode=100M", "ExcNodeList=n01", "OverSubscribe=NO")
	has(t, c.Output("scontrol", "show", "job", id), `ReqB:S:C:T=0:0:\*:1`)
	// The cluster has no GPU, so the refusal shows that the request for one arrived.
	for _, option := range []string{"--gpus=4", "--gpus-per-task=1"} {
		has(t, submit("p.toml", "--rest", address, "--ntasks=4", option).Want(t, 1).Stderr, "node configuration")
	}

	c.Write("het.toml", "#SBATCH -N1 -wn04\n#SBATCH hetjob\n#SBATCH -N2 -wn0[1-2] --ntasks-per-node=2\n"+brief)
	whole(t, c.Path(idOf(submit("het.toml", "--rest", address, "--wait"))+".sion"), "n04 n01 n01 n02 n02")

	// A socket in the file system is the one thing that reaches across the network namespaces.
	socket := c.Path("rest.socket")
	apis := "-sslurmctld"
	if strings.Contains(c.Output("sinfo", "-V"), " 22.05.") {
		apis = "-sv0.0.38"
	}
	daemon := c.Command("env", "SLURM_JWT=daemon", "slurmrestd", "-a", "rest_auth/jwt", apis, "unix:"+socket)
	wait := harness.Start(t, daemon)
	defer func() {
		_ = daemon.Process.Kill()
		wait()
	}()
	harness.Eventually(t, "slurmrestd's socket", func() bool { _, err := os.Stat(socket); return err == nil })
	c.Fault("cut-pair", "n01", "n02")
	c.Run("linktest", "submit", "p.toml", "--rest", "unix:"+socket, "--token-file=token", "--wait", "--timeout=2s").Want(t, 3)
	c.Fault("heal")

	front := httptest.NewTLSServer(&httputil.ReverseProxy{
		Rewrite: func(r *httputil.ProxyRequest) { r.SetURL(&url.URL{Scheme: "http", Host: "localhost"}) },
		Transport: &http.Transport{DisableKeepAlives: true, DialContext: func(ctx context.Context, _, _ string) (net.Conn, error) {
			return new(net.Dialer).DialContext(ctx, "unix", socket)
		}},
	})
	defer front.Close()
	c.Write("ca.pem", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: front.Certificate().Raw})))
	remote := []string{c.Bin + "/linktest", "submit", "p.toml", "--rest", front.URL, "--token-file=token", "--wait", "--export=NONE"}
	has(t, harness.Run(t, c.Dir, remote...).Want(t, 1).Stderr, "certificate")
	whole(t, c.Path(idOf(harness.Run(t, c.Dir, append([]string{"env", "SSL_CERT_FILE=ca.pem"}, remote...)...))+".sion"), all)
}
