// Package partner carries the notes that two ranks tell each other on the management network while they meet.
// Each meeting has one TCP connection, whose end tells each side at once that the other has died, on any transport.
package partner
