// Package cgo lists the transports. Each is a folder under internal/ that fills
// in internal/contract and opens its library, if it has one, at run time.
package cgo
