// Command measured scores `linktest check` on a folder of real clusters' figures.
//
// The folder holds CSV files of pairs with the columns from, to, size_bytes and seconds, and an index.csv with the
// columns file, expect (sound, faulty or unclear) and culprits (hosts, parted by spaces).
// The exit status is 1 if the score misses a bound.
package main

import (
	"flag"
	"fmt"
	"log"
	"os"
	"path/filepath"
)

func main() {
	binary := flag.String("binary", "bin/linktest", "the program to score")
	misses := flag.Bool("misses", false, "list each miss")
	flag.Parse()
	log.SetFlags(0)
	if flag.NArg() != 1 {
		log.Fatal("name the folder that holds index.csv, as in: make score-measured MEASURED=FOLDER")
	}
	s, err := scoreFolder(*binary, flag.Arg(0))
	if err != nil {
		log.Fatal(err)
	}
	s.write(os.Stdout, *misses)
	if !s.passes() {
		os.Exit(1)
	}
}

func scoreFolder(binary, folder string) (*score, error) {
	index, err := readTable(filepath.Join(folder, "index.csv"), "file", "expect", "culprits")
	if err != nil {
		return nil, err
	}
	scratch, err := os.MkdirTemp("", "linktest-measured-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(scratch)
	s := &score{}
	for _, row := range index {
		set := set{binary: binary, path: filepath.Join(folder, row["file"]), scratch: scratch}
		switch row["expect"] {
		case "sound":
			err = set.scoreSound(s)
		case "faulty":
			err = set.scoreFaulty(s, row["culprits"])
		case "unclear":
			_, err = set.check(set.path) // any verdict is right, but there must be one
		default:
			err = fmt.Errorf("expect is %q, not sound, faulty or unclear", row["expect"])
		}
		if err != nil {
			return nil, fmt.Errorf("%s: %w", row["file"], err)
		}
	}
	if s.healthy.tried == 0 {
		return nil, fmt.Errorf("the index of %s lists no sound set", folder)
	}
	return s, nil
}
