package plain

import (
	"encoding/json"
	"fmt"
	"slices"

	"linktest/diagnose"
)

// Answer is a verdict as `linktest check --json` prints it, in any release.
type Answer struct {
	Verdict  diagnose.Verdict   `json:"verdict"`
	Findings []diagnose.Finding `json:"findings"`
	Open     []json.RawMessage  `json:"open"`
}

// AnswerOf returns what a script reads of a result.
func AnswerOf(r *diagnose.Result) (Answer, error) {
	var answer Answer
	text, err := json.Marshal(r)
	if err == nil {
		err = json.Unmarshal(text, &answer)
	}
	return answer, err
}

// Rule is a way in which a verdict can be wrong.
type Rule string

// The rules.
const (
	NotNamed      Rule = "not named"
	SoundAccused  Rule = "sound accused"
	CalledHealthy Rule = "called healthy"
	Overstated    Rule = "overstated" // confirmed without the retests for it, or a guess given as a culprit
)

// Mistake is a broken rule.
type Mistake struct {
	Rule    Rule
	Subject string
}

func (m Mistake) String() string { return fmt.Sprint(m.Rule, ": ", m.Subject) }

// Judge holds an answer against the truth.
func (t *Trial) Judge(a Answer) []Mistake {
	var mistakes []Mistake
	if len(t.Faults) > 0 && a.Verdict == diagnose.Healthy {
		mistakes = append(mistakes, Mistake{CalledHealthy, "the run"})
	}
	if len(t.Faults) == 0 && a.Verdict == diagnose.Faulty {
		mistakes = append(mistakes, Mistake{SoundAccused, "the run"})
	}
	for _, f := range t.Faults {
		if t.Distinct(f) && !t.named(f, a) {
			mistakes = append(mistakes, Mistake{NotNamed, f.Part.String()})
		}
	}
	for _, finding := range a.Findings {
		if finding.Severity != diagnose.Fault {
			continue
		}
		if t.overstated(finding, a) {
			mistakes = append(mistakes, Mistake{Overstated, finding.Summary})
		}
		for _, part := range PartsOf(finding) {
			if !slices.ContainsFunc(t.Faults, func(f Fault) bool { return t.standsFor(finding, part, f) }) {
				mistakes = append(mistakes, Mistake{SoundAccused, part.String()})
			}
		}
	}
	return mistakes
}

// named says that a fault names the part. Unless that is a host, a warning will do if the check
// could not have all the retests that it asked for, and none shows the part alone.
func (t *Trial) named(f Fault, a Answer) bool {
	retested := t.Retests == Planned || len(t.alone(f, t.retests)) > 0
	warningWillDo := !retested && f.Part.Kind != diagnose.KindHost
	return slices.ContainsFunc(a.Findings, func(finding diagnose.Finding) bool {
		severe := finding.Severity == diagnose.Fault || finding.Severity == diagnose.Warning && warningWillDo
		return severe && slices.Contains(PartsOf(finding), f.Part)
	})
}

func (t *Trial) overstated(f diagnose.Finding, a Answer) bool {
	if unsure(f) {
		return f.Confirmed || len(f.Hosts) > 0 || len(f.Alternatives) == 0 || len(a.Open) == 0
	}
	retestedOnce := t.Retests == Slowest && f.Kind == diagnose.KindPair
	return f.Confirmed && (t.Retests == NoRetests || retestedOnce)
}
