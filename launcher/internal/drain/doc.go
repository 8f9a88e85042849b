// Package drain takes faulty nodes out of service, and puts them back once a test shows them well.
//
// A node is linktest's to change only while it has no reason, or one that starts with
// "linktest:". The state is read just before every change; if it cannot be read, nothing changes.
package drain
