// Package judged holds the verdict on rings, incasts, rails together, latency under load and tails against
// faults that are planted in a real cluster, each beside a healthy control. It has only tests.
package judged
