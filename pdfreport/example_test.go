package pdfreport_test

import (
	"log"

	"linktest/diagnose"
	"linktest/pdfreport"
	"linktest/sionfile"
)

func ExampleWrite() {
	file, err := sionfile.Open("run.sion")
	if err != nil {
		log.Fatal(err)
	}
	verdict, err := diagnose.Check(file.Run, diagnose.Options{})
	if err == nil {
		err = pdfreport.Write("run.pdf", file.Run, pdfreport.Options{Title: "Acceptance test", Verdict: verdict})
	}
	file.Close()
	if err != nil {
		log.Fatal(err)
	}
}
