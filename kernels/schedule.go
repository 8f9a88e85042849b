package kernels

import "linktest/internal/run/pattern"

// Schedule arranges ranks in steps so that each pair meets exactly once and
// nobody has two partners in a step.
type Schedule = pattern.Schedule
