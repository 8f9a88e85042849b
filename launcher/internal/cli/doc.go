// Package cli declares the commands, one file each, and turns their errors into exit statuses.
package cli
