// Package version names this release.
package version

// Number is recorded in result files and printed by --version.
const Number = "1.0.0"
