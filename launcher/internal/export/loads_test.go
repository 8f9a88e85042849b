package export

import (
	"bytes"
	"encoding/json"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"linktest/internal/base/exit"
	"linktest/results"
	"linktest/tests/synthetic"
)

func TestLoadsInJSONAndCSV(t *testing.T) {
	gbit, micros := synthetic.Gbit, synthetic.Micros
	run := synthetic.NewLoaded(4).Ring(gbit(8.388608).Except(0, synthetic.OutOf(3))).Incast(2, gbit(4.194304)).
		Rails(gbit(8.388608), gbit(4.194304)).UnderLoad(micros(2, 2), micros(8, 8),
		gbit(8.388608)).Tails(micros(2, 9)).Pairs(4, gbit(8.388608)).Run
	run.Sweeps[0].AllReduce = []results.AllReduce{{MessageBytes: 1000, Ranks: 4, Repeats: 3, Min: 1, Avg: 1, Max: 2}}
	all, err := choose(run, AllSweeps)
	var out bytes.Buffer
	if err != nil || writeJSON(&out, all) != nil || !json.Valid(out.Bytes()) {
		t.Fatalf("%v in\n%s", err, &out)
	}
	text := out.String() + csvOf(t, run)
	for _, want := range []string{
		`"rings":\[\{"step":0,"shuffle":0,"slowest":\{"from":3,"to":0,"bytes_per_s":null\},` +
			`"median_bytes_per_s":1.048576e\+09`,
		`"repeats":3,"min_s":1,"avg_s":1,"max_s":2,"bus_bytes_per_s":750\}`,
		`"receiver":0,"bytes_per_s":1.048576e\+09,"port_bytes_per_s":1.25e\+10,"fairness":1,`,
		`"alone_bytes_per_s":2.097152e\+09,"together_bytes_per_s":1.048576e\+09`,
		`"mean_factor":(4|3.99|4.00)\d*,`,
		`"tails":\{"round_trips":12000,`,
		`"sweep":9,"from":0,"to":1,.*"p50_s":2(\.0\d*)?e-06,"p99_s":(9|8\.9\d*)e-06,`,
		`(?m)^9,0,1,n01,n02,ok,.*,pairs,,1,2(\.0\d*)?e-06,(9|8\.9\d*)e-06,`,
		`(?m)^4,0,.*,rails,rails,1,,,,unidirectional,.+$`,
		`(?m)^10,0,.*,pairs,,4,,,,\w+,[^,]*$`,
	} {
		if !regexp.MustCompile(want).MatchString(text) {
			t.Errorf("no match for %s", want)
		}
	}
	if strings.Contains(text, `"status":"untested"`) {
		t.Error("the pairs that a pattern leaves out are listed")
	}
	if _, err := File(filepath.Join(t.TempDir(), "x.sion"), run, 1); exit.Of(err) != exit.Usage {
		t.Errorf("an incast in a format for pairs: %v", err)
	}
}
