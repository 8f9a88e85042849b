package sionfile_test

import (
	"bytes"
	"errors"
	"io/fs"
	"os"
	"reflect"
	"strings"
	"testing"

	"linktest/sionfile"
)

func TestARunGoesThroughMemoryWhole(t *testing.T) {
	for _, path := range []string{"testdata/format-1.sion", "testdata/linktest-1.2/n8-net-healthy.sion"} {
		run := open(t, path)
		var buffer bytes.Buffer
		if err := sionfile.Write(&buffer, run); err != nil {
			t.Fatal(err)
		}
		again, err := sionfile.Read(bytes.NewReader(buffer.Bytes()), int64(buffer.Len()))
		if err != nil {
			t.Fatal(err)
		}
		if !reflect.DeepEqual(again.Ranks, run.Ranks) || again.Complete != run.Complete || len(again.Warnings) > 0 {
			t.Errorf("%s: got %+v", path, again)
		}
		for sweep := range run.Sweeps {
			for from := range run.Ranks {
				got, want := row(t, again, sweep, from), row(t, run, sweep, from)
				if len(got) != len(want) {
					t.Fatalf("%s: row %d has %d cells, want %d", path, from, len(got), len(want))
				}
				for i := range got {
					if !near(got[i], want[i]) {
						t.Errorf("%s: got %+v, want %+v", path, got[i], want[i])
					}
				}
			}
		}
	}
}

func TestErrorsCanBeTestedFor(t *testing.T) {
	whole, err := os.ReadFile("testdata/format-1.sion")
	if err != nil {
		t.Fatal(err)
	}
	for data, want := range map[string]error{
		"some text":         sionfile.ErrNotResult,
		string(whole[:100]): sionfile.ErrDamaged,
	} {
		if _, err := sionfile.Read(strings.NewReader(data), int64(len(data))); !errors.Is(err, want) {
			t.Errorf("got %v, want %v", err, want)
		}
	}
	if _, err := sionfile.Open("missing"); !errors.Is(err, fs.ErrNotExist) || errors.Is(err, sionfile.ErrDamaged) {
		t.Errorf("a missing file gives %v", err)
	}
}
