package main

import (
	"bytes"
	"encoding/csv"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
)

// slowdown multiplies the time of every row of a host that is made slow.
const slowdown = 2

var pairColumns = []string{"from", "to", "size_bytes", "seconds"}

// row holds the fields of a line by the name of their column.
type row map[string]string

func readTable(path string, columns ...string) ([]row, error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	lines, err := csv.NewReader(bytes.NewReader(text)).ReadAll()
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	for _, column := range columns {
		if len(lines) == 0 || !slices.Contains(lines[0], column) {
			return nil, fmt.Errorf("%s lacks the column %s", path, column)
		}
	}
	var rows []row
	for _, line := range lines[1:] {
		r := row{}
		for i, column := range lines[0] {
			r[column] = line[i]
		}
		rows = append(rows, r)
	}
	return rows, nil
}

func (r row) hosts() []string {
	from, _, _ := strings.Cut(r["from"], "/")
	to, _, _ := strings.Cut(r["to"], "/")
	return []string{from, to}
}

func hostsOf(rows []row) []string {
	var hosts []string
	for _, r := range rows {
		hosts = append(hosts, r.hosts()...)
	}
	slices.Sort(hosts)
	return slices.Compact(hosts)
}

// writeSlowed writes the pairs with one host made slow.
func writeSlowed(path string, rows []row, host string) error {
	lines := [][]string{pairColumns}
	for _, r := range rows {
		figure := r["seconds"]
		if seconds, err := strconv.ParseFloat(figure, 64); err == nil && slices.Contains(r.hosts(), host) {
			figure = fmt.Sprint(slowdown * seconds)
		}
		lines = append(lines, []string{r["from"], r["to"], r["size_bytes"], figure})
	}
	var text bytes.Buffer
	if err := csv.NewWriter(&text).WriteAll(lines); err != nil {
		return err
	}
	return os.WriteFile(path, text.Bytes(), 0o600)
}
