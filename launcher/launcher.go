package launcher

import "linktest/launcher/internal/cli"

// Main runs the command line args, whose first word is the program's name, and
// returns the exit status. Call it from the main goroutine, locked to its thread.
func Main(args []string) int { return cli.Main(args) }
