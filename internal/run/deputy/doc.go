// Package deputy names the pairs of a step and sums up their cells for a run of ranks. The launcher's children
// in the control tree do that side by side, so that a step costs the launcher the same at any number of ranks.
package deputy
