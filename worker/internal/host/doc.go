// Package host reads what a rank needs to know about its machine from /proc and /sys.
package host

// Host is a machine as seen through two mount points.
type Host struct{ Proc, Sys string }

// This returns the machine that the process runs on.
func This() Host { return Host{"/proc", "/sys"} }
