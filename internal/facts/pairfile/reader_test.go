package pairfile

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"linktest/results"
)

const (
	header = "from,to,size_bytes,seconds\n"
	clean  = header + "n1,n2,1048576,0.5\nn1,n10,1048576,0.25\nn2,n10,1048576,2\n"

	exportHeader = "sweep,from,to,from_host,to_host,status,samples,mean_s,stddev_s,min_s,max_s,bytes_per_s"
	export       = exportHeader + ",message_bytes,mode,cause,pattern,beside,streams,kernel,rail\n" +
		"0,0,1,z,'-a,ok,10,2,0.5,1,3,4,8,tcp,,pairs,,1,semidirectional,r0\n" +
		"0,1,0,'-a,z,failed,0,,,,,,8,tcp,timeout,pairs,,1,semidirectional,r0\n" +
		"0,0,2,z,z,untested,0,,,,,,8,tcp,,pairs,,1,semidirectional,r0\n" +
		"1,0,1,z,'-a,ok,,4,,,,2,8,tcp,,incast,,4,unidirectional,r0\n"
)

func mustRead(t *testing.T, text string) *results.Run {
	t.Helper()
	run, err := read(strings.NewReader(text))
	if err != nil {
		t.Fatal(err)
	}
	return run
}

// outline words the hosts of a run, then each sweep and its cells.
func outline(t *testing.T, run *results.Run) string {
	t.Helper()
	var words []string
	for _, rank := range run.Ranks {
		words = append(words, rank.Host)
	}
	for i, s := range run.Sweeps {
		words = append(words, fmt.Sprintf("| %d %s", s.MessageBytes, s.Kernel))
		for from := range run.Ranks {
			cells, err := run.Row(nil, i, from)
			if err != nil {
				t.Fatal(err)
			}
			for _, c := range cells {
				words = append(words, fmt.Sprintf("%d>%d:%g", from, c.To, c.Mean))
			}
		}
	}
	return strings.Join(words, " ")
}

func TestSavedFormsReadAlike(t *testing.T) {
	const want = "n1 n2 n10 | 1048576 semidirectional 0>1:0.5 0>2:0.25 1>2:2"
	replaced := func(pairs ...string) string { return strings.NewReplacer(pairs...).Replace(clean) }
	wide, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(clean)
	for name, text := range map[string]string{
		"clean":          clean,
		"BOM":            "\ufeff" + clean,
		"UTF-16":         wide,
		"CRLF":           replaced("\n", "\r\n"),
		"CR":             replaced("\n", "\r"),
		"decimal commas": replaced(",", ";", ".", ",", "1048576", "1.048.576"),
		"tabs":           replaced(",", "\t"),
		"aligned":        replaced(",", "   "),
		"spaces":         replaced(",", " , "),
		"quotes":         replaced("n2", `"n2"`, "0.5", `"0,5"`, "1048576", `"1,048,576"`),
		"size with unit": replaced("1048576", "1 MiB"),
		"header's case":  replaced("from", "From", "size_bytes", "Size (bytes)"),
		"name's case":    replaced("n2,n10", "n2,N10"),
		"title":          "Latency from node to node\n\n" + clean + "# the end\n",
		"blank rows":     replaced("\n", "\n\n,,,\n"),
		"joined twice":   clean + "\ufeff" + clean,
		"diagonal":       clean + "n1,n1,1048576,0\nn2,n2,1048576,x\n",
		"no figures":     clean + "n2,n1,1048576,N/A\nn10,n1,1048576,\nn10,n2,1048576\n",
		"repeats":        replaced(",2\n", ",1\nn2,n10,1048576,3\n"),
		"rates, shuffled, extra column": "bytes_per_s,status,to,from,size_bytes\n" +
			"524288,x,n10,n2,1048576\n4194304,,n10,n1,1048576\n2097152,,n2,n1,1048576\n",
	} {
		t.Run(name, func(t *testing.T) {
			if got := outline(t, mustRead(t, text)); got != want {
				t.Errorf("got %s", got)
			}
		})
	}
}

func TestShapeOfTheRun(t *testing.T) {
	for rows, want := range map[string]string{
		"a,b,64,1\nb,a,64,2\na,b,8,3": "a b | 8 semidirectional 0>1:3 | 64 unidirectional 0>1:1 1>0:2",
		"a,b,8,1\na,c,8,n/a":          "a b c | 8 semidirectional 0>1:1",
		"a/c10,a/c2,8,1":              "a a | 8 semidirectional 1>0:1",
	} {
		if got := outline(t, mustRead(t, header+rows)); got != want {
			t.Errorf("%q: got %s, want %s", rows, got, want)
		}
	}
}

func TestPairWithoutAnyFigureMayHaveFailed(t *testing.T) {
	if run := mustRead(t, header+"a,b,8,1\nb,a,8,\na,a,8,"); !run.Complete {
		t.Errorf("half a matrix is incomplete: %s", run.Stopped)
	}
	run := mustRead(t, header+"b,c,8,1\nc,a,8,N/A\na,b,8,1")
	if run.Complete || !strings.Contains(run.Stopped, "1 row, the first from c to a") {
		t.Errorf("complete is %v: %s", run.Complete, run.Stopped)
	}
}

func TestWhatAFileLacksIsUnknown(t *testing.T) {
	run := mustRead(t, header+"a/c07,a/gpu1,8,1")
	cells, _ := run.Row(nil, 0, 0)
	if !run.Complete || cells[0].Samples != results.Unknown || cells[0].Step != results.Unknown {
		t.Errorf("complete is %v, and the cell %+v", run.Complete, cells[0])
	}
	if run.Ranks[0].Core != 7 || run.Ranks[1].Core != results.Unknown {
		t.Errorf("got %+v", run.Ranks)
	}
}

func TestExport(t *testing.T) {
	run := mustRead(t, export)
	if got := outline(t, run); got != "z -a z | 8 semidirectional 0>1:2 1>0:NaN | 8 unidirectional 0>1:4" {
		t.Errorf("got %s", got)
	}
	timed, _ := run.Row(nil, 0, 0)
	if c := timed[0]; c.Samples != 10 || c.StdDev != 0.5 || c.Min != 1 || c.Max != 3 {
		t.Errorf("got %+v", c)
	}
	failed, _ := run.Row(nil, 0, 1)
	if c := failed[0]; c.Status != results.Failed || c.Cause != results.Timeout {
		t.Errorf("got %+v", c)
	}
	if s := run.Sweeps[1]; s.Mode != "tcp" || s.Rail != "r0" || s.Pattern != results.Incast || s.Streams != 4 {
		t.Errorf("got %+v", s)
	}
}

func TestExportWithoutSizes(t *testing.T) {
	run := mustRead(t, exportHeader+"\n0,0,1,a,b,failed,0,,,,,\n0,0,2,a,c,ok,1,2,0,2,2,32\n")
	if got := outline(t, run); got != "a b c | 64 semidirectional 0>1:NaN 0>2:2" {
		t.Errorf("got %s", got)
	}
}

func TestErrorsNameLineAndCause(t *testing.T) {
	var manySizes strings.Builder
	for size := range maxSweeps + 1 {
		fmt.Fprintf(&manySizes, "a,b,%d,1\n", size)
	}
	for _, c := range []struct{ text, want string }{
		{"", "found no header"},
		{header, "no row below the header has a figure"},
		{"from,to,size_bytes,usec\n", `line 1: the header lacks the column "seconds"`},
		{"from,to,size_bytes,seconds,Seconds\n", `line 1: the header has the column "seconds" twice`},
		{"title\n" + header + "\na,b,8,0,5", "line 4: it has 5 fields"},
		{header + `a,b,8,"1`, `line 2: extraneous or missing "`},
		{header + `a,b,"1,024",1`, `line 2: size_bytes is "1,024", where the mark may part thousands`},
		{"from;to;size_bytes;bytes_per_s\na;b;8;1.250", `line 2: bytes_per_s is "1.250", where the mark`},
		{"from,to,size_bytes,bytes_per_s\na,b,8,0", `line 2: bytes_per_s is "0"`},
		{header + "a,b,8,3us", `line 2: seconds is "3us"`},
		{header + "a,b,8,-1", `line 2: seconds is "-1"`},
		{header + "a,b,8,0", `line 2: seconds is "0"`},
		{header + "a,b,,1", `line 2: size_bytes is ""`},
		{header + ",b,8,1", "line 2: from or to names no host"},
		{header + "a\x1b,b,8,1", "line 2: from has a control character"},
		{header + manySizes.String(), "line 1026: a file may have at most"},
		{exportHeader + "\n0,0,1,a,b,good,1,1,0,1,1,8", `line 2: status is "good"`},
	} {
		if _, err := read(strings.NewReader(c.text)); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("got %v, want %s", err, c.want)
		}
	}
}

func TestLargeFileIsRefused(t *testing.T) {
	path := filepath.Join(t.TempDir(), "large.csv")
	if err := os.WriteFile(path, []byte(clean), 0o600); err != nil {
		t.Fatal(err)
	}
	if err := os.Truncate(path, maxBytes+1); err != nil {
		t.Fatal(err)
	}
	if _, err := Read(path); err == nil || !strings.Contains(err.Error(), "the limit is 128 MiB") {
		t.Errorf("got %v", err)
	}
}

func FuzzRead(f *testing.F) {
	f.Add(clean)
	f.Add(export)
	f.Add("to;from;size_bytes;bytes_per_s\r\na/c1;\"b\";1.048.576;1,5e9\r\n")
	f.Fuzz(func(t *testing.T, text string) {
		run, err := read(strings.NewReader(text))
		if err != nil {
			return
		}
		for sweep := range run.Sweeps {
			for from := range run.Ranks {
				cells, _ := run.Cells(nil, sweep, from)
				for i, c := range cells {
					placed := int(c.To) != from && int(c.To) < len(run.Ranks) && (i == 0 || cells[i-1].To < c.To)
					if !placed || c.Status == results.OK && !(c.Mean > 0) {
						t.Errorf("rank %d has the cell %+v", from, c)
					}
				}
			}
		}
	})
}
