package slurm

import (
	"regexp"
	"strings"
	"testing"

	"linktest/tests/harness"
)

// TestTheManual types the commands of the manual's console blocks, in the order of its tasks, on the cluster that
// its examples come from. Only the measurements are shortened.
func TestTheManual(t *testing.T) {
	t.Parallel()
	c := harness.NewCluster(t, 8).User()
	evenOut(c, 8)
	c.Fault("slow-node", "n06", "50mbit")
	c.Output("mkdir", "etc")
	c.Write("etc/acceptance.toml", shipped(t, "etc/acceptance.toml"))
	measures := regexp.MustCompile(`\blinktest (run|submit)\b`)
	for _, page := range []string{"getting-started", "acceptance", "faults", "nightly", "export"} {
		blocks := regexp.MustCompile("(?s)```console\n(.*?)```").FindAllStringSubmatch(shipped(t, "docs/"+page+".md"), -1)
		if len(blocks) == 0 {
			t.Errorf("%s has no session", page)
		}
		for _, block := range blocks {
			for _, step := range strings.Split("\n"+strings.TrimSpace(block[1]), "\n$ ")[1:] {
				lines := strings.Split(step, "\n")
				command, status := lines[0], 0
				if measures.MatchString(command) {
					harness.Eventually(t, "idle nodes", func() bool { return c.Output("sinfo", "-h", "-o", "%T") == "idle" })
					command += " --size=256KiB --messages=3 --warmup=1 --retests=3 --threshold=80% --streams=1"
				}
				if measures.MatchString(command) || strings.HasPrefix(command, "linktest check") {
					status = 3
				}
				has(t, both(c.Run("sh", "-c", command).Want(t, status)), asPatterns(lines[1:])...)
			}
		}
	}
}

// asPatterns lets "..." stand for any text, and a number that is no part of a name for any other.
func asPatterns(lines []string) (patterns []string) {
	number := regexp.MustCompile(`\b\d+(\\\.\d+)?\b`)
	for _, line := range lines {
		pattern := number.ReplaceAllLiteralString(regexp.QuoteMeta(line), `[\d.]+`)
		patterns = append(patterns, "^"+strings.ReplaceAll(pattern, `\.\.\.`, ".*")+"$")
	}
	return patterns
}
