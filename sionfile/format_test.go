package sionfile_test

import (
	"encoding/json"
	"fmt"
	"reflect"
	"testing"

	"linktest/results"
)

// A failure here means that files which users already have would read differently.
// Renaming a field in package results is such a change; adding one is not.
func TestFormat1ReadsForEver(t *testing.T) {
	for _, name := range []string{"format-1", "46172a1-pairs", "46172a1-ring"} {
		var got, want any
		check(t, json.Unmarshal(figures(t, open(t, "testdata/"+name+".sion")), &got))
		check(t, json.Unmarshal(contents(t, "testdata/"+name+".json"), &want))
		wantFields(t, name, got, want)
	}
}

func figures(t *testing.T, run *results.Run) []byte {
	t.Helper()
	cells := map[string][]results.Cell{}
	for sweep := range run.Sweeps {
		for from := range run.Ranks {
			cells[fmt.Sprintf("sweep %d, rank %d", sweep, from)] = row(t, run, sweep, from)
		}
	}
	text, err := json.Marshal(map[string]any{"Run": run, "Cells": cells})
	check(t, err)
	return text
}

// wantFields compares JSON values, and lets got have more fields.
func wantFields(t *testing.T, path string, got, want any) {
	t.Helper()
	switch want := want.(type) {
	case map[string]any:
		fields, _ := got.(map[string]any)
		for name, value := range want {
			wantFields(t, path+"/"+name, fields[name], value)
		}
	case []any:
		items, _ := got.([]any)
		if len(items) != len(want) {
			t.Errorf("%s has %d items, want %d", path, len(items), len(want))
			return
		}
		for i := range want {
			wantFields(t, fmt.Sprint(path, "/", i), items[i], want[i])
		}
	default:
		if !reflect.DeepEqual(got, want) {
			t.Errorf("%s is %v, want %v", path, got, want)
		}
	}
}
