// Package cover chooses the few steps that test every cable of a fabric: flows
// that do not collide, and that cross each cable often enough to single it out.
package cover
