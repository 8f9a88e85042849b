// Package partner carries the notes that two ranks tell each other on the management network while they meet.
//
// A connection costs a short meeting more than all its other work, so notes go as datagrams first. A meeting
// that lasts also gets a TCP connection, on which all its notes are repeated. That makes up for a
// datagram that was lost, and its end tells each side that the other has died, on any transport.
package partner
