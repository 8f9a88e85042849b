// Package launcher is the linktest program: its commands, the profile, and the
// starting and coordinating of workers.
package launcher
