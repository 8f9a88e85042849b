// Package tests holds the end-to-end tests, which drive the real binary.
package tests
