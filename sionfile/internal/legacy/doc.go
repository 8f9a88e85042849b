// Package legacy reads and writes the streams of LinkTest 1.2, and recognises those of LinkTest 2.
package legacy
