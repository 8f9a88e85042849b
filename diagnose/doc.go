// Package diagnose turns the record of a run into a verdict: it names the fewest hosts, cables
// and switches that explain what was slow, failed or lost packets, and what the hosts' counters
// and inventories show. It also plans the retests that settle a suspicion.
//
// Its functions read the run and nothing else. docs/findings.md says what a finding
// means, and docs/method.md how it is reached.
package diagnose
