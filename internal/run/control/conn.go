package control

import (
	"bufio"
	"context"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net"
	"time"

	"github.com/fxamacker/cbor/v2"
)

// Launcher is the rank number of the tree's root.
const Launcher = -1

// maxFrame admits the addresses of four million ranks.
const maxFrame = 1 << 30

// Secret is made for one run. It is proved, never sent.
type Secret [32]byte

// NewSecret returns a random secret.
func NewSecret() (s Secret) {
	_, _ = rand.Read(s[:]) // never fails
	return s
}

// Derive returns a value that is unique to the run and the label, and reveals nothing of the secret.
func (s Secret) Derive(label string, data ...[]byte) []byte {
	mac := hmac.New(sha256.New, s[:])
	mac.Write([]byte(label))
	for _, d := range data {
		mac.Write(d)
	}
	return mac.Sum(nil)
}

// Purpose is what a connection is for.
type Purpose uint32

// The purposes.
const (
	Join  Purpose = iota + 1 // a rank tells the launcher where it listens
	Adopt                    // a parent in the tree reaches its child
	Meet                     // two partners set up their links
)

// Hello opens every connection.
type Hello struct {
	Purpose  Purpose
	From, To int32
	Order    uint64 // for Meet
}

// The handshake proves the secret both ways, and that each side is the rank that the other meant:
//
//	dialler:  Hello, nonce, MAC("hello", those)
//	listener: nonce, MAC("answer", all so far)
//	dialler:  MAC("proof", all so far), sent with its first frame
const (
	helloBytes = 20
	nonceBytes = 16
	macBytes   = sha256.Size
)

var errStranger = errors.New("the other side does not belong to this run")

// Conn exchanges frames of CBOR. One goroutine may send while another receives.
type Conn struct {
	net.Conn
	Hello  Hello
	reader *bufio.Reader
	proof  []byte
}

// Network makes connections. Its zero Dial means TCP.
type Network struct {
	Secret Secret
	Dial   func(ctx context.Context, address string) (net.Conn, error)
}

// Connect reaches a listener of the same run. The caller must send the first frame.
func (n Network) Connect(ctx context.Context, address string, hello Hello) (*Conn, error) {
	var raw net.Conn
	var err error
	if n.Dial != nil {
		raw, err = n.Dial(ctx, address)
	} else {
		raw, err = (&net.Dialer{KeepAlive: -1}).DialContext(ctx, "tcp", address)
	}
	if err != nil {
		return nil, withLikelyCause(ctx, address, err)
	}
	c := &Conn{Conn: raw, Hello: hello, reader: bufio.NewReaderSize(raw, 512)}
	keep := context.AfterFunc(ctx, func() { _ = raw.SetDeadline(time.Unix(1, 0)) })
	err = c.greet(n.Secret)
	if !keep() {
		err = fmt.Errorf("no answer from %s: %w", address, context.Cause(ctx))
	}
	if err != nil {
		_ = raw.Close()
		return nil, err
	}
	return c, nil
}

func nonce() []byte {
	b := make([]byte, nonceBytes, nonceBytes+macBytes)
	_, _ = rand.Read(b) // never fails
	return b
}

func (c *Conn) greet(secret Secret) error {
	hello, err := binary.Append(nil, binary.BigEndian, c.Hello)
	if err != nil {
		return err
	}
	hello = append(hello, nonce()...)
	hello = append(hello, secret.Derive("hello", hello)...)
	if _, err := c.Write(hello); err != nil {
		return err
	}
	answer := make([]byte, nonceBytes+macBytes)
	if _, err := io.ReadFull(c.reader, answer); err != nil {
		return fmt.Errorf("handshake with %s: %w", c.RemoteAddr(), err)
	}
	if !hmac.Equal(answer[nonceBytes:], secret.Derive("answer", hello, answer[:nonceBytes])) {
		return errStranger
	}
	c.proof = secret.Derive("proof", hello, answer)
	return nil
}

// admit is the listener's side of the handshake. It calls greeted once the Hello is valid.
func admit(raw net.Conn, secret Secret, rank int32, greeted func()) (*Conn, error) {
	c := &Conn{Conn: raw, reader: bufio.NewReaderSize(raw, 512)}
	hello := make([]byte, helloBytes+nonceBytes+macBytes)
	if _, err := io.ReadFull(c.reader, hello); err != nil {
		return nil, err
	}
	signed := len(hello) - macBytes
	_, err := binary.Decode(hello, binary.BigEndian, &c.Hello)
	if err != nil || !hmac.Equal(hello[signed:], secret.Derive("hello", hello[:signed])) || c.Hello.To != rank {
		return nil, errStranger
	}
	greeted()
	answer := nonce()
	answer = append(answer, secret.Derive("answer", hello, answer)...)
	if _, err := raw.Write(answer); err != nil {
		return nil, err
	}
	proof := make([]byte, macBytes)
	if _, err := io.ReadFull(c.reader, proof); err != nil {
		return nil, err
	}
	if !hmac.Equal(proof, secret.Derive("proof", hello, answer)) {
		return nil, errStranger
	}
	return c, nil
}

// Send writes one frame.
func (c *Conn) Send(v any) error {
	body := Encode(v)
	frame := binary.BigEndian.AppendUint32(c.proof, uint32(len(body)))
	c.proof = nil
	_, err := c.Write(append(frame, body...))
	return err
}

// Receive reads one frame into v.
func (c *Conn) Receive(v any) error {
	var length [4]byte
	if _, err := io.ReadFull(c.reader, length[:]); err != nil {
		return err
	}
	size := binary.BigEndian.Uint32(length[:])
	if size > maxFrame {
		return fmt.Errorf("a control message of %d bytes is past the limit", size)
	}
	if int(size) <= c.reader.Size() {
		return c.receiveInPlace(int(size), v)
	}
	// Reading in steps means that memory follows the bytes that came, not the length claimed.
	body, err := io.ReadAll(io.LimitReader(c.reader, int64(size)))
	if err != nil {
		return err
	}
	return Decode(body, v)
}

func (c *Conn) receiveInPlace(size int, v any) error {
	body, err := c.reader.Peek(size)
	if err != nil {
		return err
	}
	_, _ = c.reader.Discard(size) // they are there, and stay until the next read
	return Decode(body, v)
}

// Reset closes the connection and drops what it has not delivered. Neither side's port then lies in TIME_WAIT,
// where a host with many ranks and short steps would run out of them.
func (c *Conn) Reset() {
	if tcp, ok := c.Conn.(*net.TCPConn); ok {
		_ = tcp.SetLinger(0)
	}
	_ = c.Close()
}

// Host names and error texts need not be UTF-8.
var decoding, _ = cbor.DecOptions{MaxArrayElements: 1 << 23, UTF8: cbor.UTF8DecodeInvalid}.DecMode()

// Encode returns the wire form of a message, which consists of plain data.
func Encode(v any) []byte {
	data, err := cbor.Marshal(v)
	if err != nil {
		panic(err)
	}
	return data
}

// Decode is the inverse of Encode.
func Decode(data []byte, v any) error { return decoding.Unmarshal(data, v) }
