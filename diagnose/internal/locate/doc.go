// Package locate finds the suspects of one sweep. It works in logarithms of
// times, so that a difference is a ratio, and in this order:
//
//  1. Read the cells once, keeping a sample of each class and each row's outliers (collect.go).
//  2. Fit each class's norm to its good cells (norms.go).
//  3. Explain the slow cells from the widest cause to the narrowest, each cause
//     taking its cells out of play: switches and uplinks (groups.go), hosts
//     (hosts.go), cables (cables.go), pairs (pairs.go).
//  4. Hold each suspect against chance and against the retests (judge.go).
//
// Where flows collided (loaded.go), step 3 starts from the retests instead (quiet.go, blame.go),
// and plans those that the sweep leaves open (screen.go).
//
// Failed cells go through step 3 by themselves (failures.go).
package locate
