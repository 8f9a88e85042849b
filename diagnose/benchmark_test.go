package diagnose_test

import (
	"path/filepath"
	"testing"

	"linktest/diagnose"
	"linktest/sionfile"
	"linktest/tests/synthetic"
)

func BenchmarkCheck(b *testing.B) {
	for name, plan := range map[string]synthetic.Plan{"4096": {Ranks: 4096},
		"million sampled": {Ranks: 1 << 20, Rounds: 8}} {
		b.Run(name, func(b *testing.B) {
			path := filepath.Join(b.TempDir(), "run.sion")
			if _, err := plan.Write(path); err != nil {
				b.Fatal(err)
			}
			file, err := sionfile.Open(path)
			if err != nil {
				b.Fatal(err)
			}
			defer file.Close()
			b.ReportAllocs()
			for b.Loop() {
				if r, err := diagnose.Check(file.Run, diagnose.Options{}); err != nil || r.Verdict != diagnose.Healthy {
					b.Fatalf("%+v, %v", r, err)
				}
			}
		})
	}
}
