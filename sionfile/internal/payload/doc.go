// Package payload encodes and decodes what linktest keeps in the streams of a
// SION container. docs/file-format.md describes it byte by byte.
package payload
