// Package control carries orders from the launcher to the ranks and their
// replies back, over a tree of authenticated TCP connections that survives the
// loss of any rank, and is built anew when lost ranks come back. It knows nothing of what the orders mean.
package control
