// Package plain simulates runs with no physics, and holds a verdict against what was planted.
//
// A fault multiplies the whole time of whatever crosses it. Nothing collides, and no model of a link
// fits the times, so a check passes only by asking which measurements are slow.
package plain
