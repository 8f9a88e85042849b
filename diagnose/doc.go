// Package diagnose turns the record of a run into a verdict: it judges each pair
// against its like, and names the fewest hosts, cables and switches that explain
// the slow and the failed ones. It also plans the retests that settle a suspicion.
//
// Its functions read the run and nothing else. docs/findings.md gives the rules.
package diagnose
