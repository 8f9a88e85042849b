package export

import (
	"bytes"
	"encoding/csv"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"linktest/internal/base/exit"
	"linktest/results"
)

// ring returns a run in which rank 0 failed to reach rank 1, and each other rank measured rank 0.
func ring(hosts ...string) *results.Run {
	run := &results.Run{Sweeps: []results.Sweep{{Mode: "tcp", MessageBytes: 1024}}}
	for _, host := range hosts {
		run.Ranks = append(run.Ranks, results.Rank{Host: host})
	}
	run.Cells = func(dst []results.Cell, _, from int) ([]results.Cell, error) {
		if from == 0 {
			return append(dst, results.Cell{To: 1, Status: results.Failed, Cause: results.Timeout}), nil
		}
		return append(dst, results.Cell{Status: results.OK, Samples: 3, Mean: 0.5, StdDev: 0.125, Min: 0.25, Max: 1}),
			nil
	}
	return run
}

func csvOf(t *testing.T, run *results.Run) string {
	t.Helper()
	var out strings.Builder
	if err := CSV(&out, run, AllSweeps); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

func TestCSV(t *testing.T) {
	run := ring("a", "b", "c")
	want := `sweep,from,to,from_host,to_host,status,samples,mean_s,stddev_s,min_s,max_s,bytes_per_s,` +
		`message_bytes,mode,cause,pattern,beside,streams,p50_s,p99_s,p999_s,kernel,rail
0,0,1,a,b,failed,0,,,,,,1024,tcp,timeout,pairs,,1,,,,,
0,0,2,a,c,untested,0,,,,,,1024,tcp,,pairs,,1,,,,,
0,1,0,b,a,ok,3,0.5,0.125,0.25,1,2048,1024,tcp,,pairs,,1,,,,,
0,1,2,b,c,untested,0,,,,,,1024,tcp,,pairs,,1,,,,,
0,2,0,c,a,ok,3,0.5,0.125,0.25,1,2048,1024,tcp,,pairs,,1,,,,,
0,2,1,c,b,untested,0,,,,,,1024,tcp,,pairs,,1,,,,,
`
	if got := csvOf(t, run); got != want {
		t.Errorf("got\n%s", got)
	}
	run.Settings.Rounds = 1
	if got := csvOf(t, run); strings.Count(got, "\n") != 4 || strings.Contains(got, "untested") {
		t.Errorf("a sampled run gave\n%s", got)
	}
}

func TestHostNamesStayText(t *testing.T) {
	for host, want := range map[string]string{
		"=cmd|'/C calc'!A0": "'=cmd|'/C calc'!A0", "+1": "'+1", "-1": "'-1", "@SUM(A1)": "'@SUM(A1)", " \t=1": "' \t=1",
		"a;=1": "a;'=1", "a\n=1": "a\n'=1", `a,"b"`: `a,"b"`, "node-01": "node-01", "узел": "узел",
	} {
		lines, err := csv.NewReader(strings.NewReader(csvOf(t, ring(host, "b")))).ReadAll()
		if err != nil || lines[1][3] != want || lines[2][4] != want {
			t.Errorf("%q gave %q, %v", host, lines, err)
		}
	}
}

func TestJSONHasNullForWhatIsNotKnown(t *testing.T) {
	run := ring("a\"\n", "b")
	run.Sweeps = append(run.Sweeps, results.Sweep{Retests: []results.Retest{{Cell: results.Cell{To: 1,
		Status: results.Failed}}}})
	cells := run.Cells
	run.Cells = func(dst []results.Cell, sweep, from int) ([]results.Cell, error) {
		if sweep == 1 {
			return dst, nil
		}
		return cells(dst, sweep, from)
	}
	var out bytes.Buffer
	if err := writeJSON(&out, selection{run, []int{0, 1}}); err != nil {
		t.Fatal(err)
	}
	var got struct {
		Hosts         []string
		Sweeps, Cells []map[string]any
	}
	if err := json.Unmarshal(out.Bytes(), &got); err != nil || len(got.Cells) != 4 {
		t.Fatalf("%v in\n%s", err, &out)
	}
	average, present := got.Sweeps[1]["avg_s"]
	retest := got.Sweeps[1]["retests"].([]any)[0].(map[string]any)
	if !present || average != nil || retest["retest_s"] != nil || got.Hosts[0] != "a\"\n" ||
		got.Cells[0]["mean_s"] != nil || got.Cells[0]["cause"] != "timeout" || got.Cells[1]["bytes_per_s"] != 2048.0 {
		t.Errorf("got\n%s", &out)
	}
}

func TestFailedExportKeepsTheOldFile(t *testing.T) {
	run, broken := ring("a", "b"), errors.New("broken")
	run.Cells = func([]results.Cell, int, int) ([]results.Cell, error) { return nil, broken }
	for _, name := range []string{"x.csv", "x.json", "x.npy", "x.npz", "x.sion"} {
		path := filepath.Join(t.TempDir(), name)
		if err := os.WriteFile(path, []byte("old"), 0o600); err != nil {
			t.Fatal(err)
		}
		_, err := File(path, run, AllSweeps)
		kept, _ := os.ReadFile(path)
		entries, _ := os.ReadDir(filepath.Dir(path))
		if !errors.Is(err, broken) || string(kept) != "old" || len(entries) != 1 {
			t.Errorf("%s: error %v, contents %q, folder %v", name, err, kept, entries)
		}
	}
}

func TestMatrixOfTooManyRanksIsRefused(t *testing.T) {
	run := ring(make([]string, maxMatrixRanks+1)...)
	if _, err := File(filepath.Join(t.TempDir(), "x.npy"), run, 0); exit.Of(err) != exit.Usage {
		t.Errorf("got %v", err)
	}
	if lines := strings.Count(csvOf(t, run), "\n"); lines != 1+len(run.Ranks) {
		t.Errorf("CSV has %d lines", lines)
	}
}
