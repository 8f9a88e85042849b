// Package laws tests what holds for the verdict on any result, whatever the physics. Each law is tried on
// simulated runs of package plain and on the result files of diagnose/testdata/cases.
//
//	go test ./tests/laws
//	go test ./tests/laws -run TestLaw4 -args -seed 500 -count 20 -measured FOLDER
package laws
