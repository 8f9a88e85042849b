// Package diagnose turns the record of a run into a verdict: it names the fewest hosts, cables
// and switches that explain what was slow, failed or lost packets, and what the hosts' counters
// and inventories show. It also plans the retests that settle a suspicion.
//
// Detectors, which check.go lists, return items for the ledger (ledger.go). The gate (gate.go) alone turns those
// into findings, open items and verdicts, and calls a run healthy only if its hosts are cleared (coverage.go).
//
// Its functions read the run and nothing else. docs/findings.md says what a finding
// means, and docs/method.md how it is reached.
package diagnose
