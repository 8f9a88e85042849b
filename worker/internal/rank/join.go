package rank

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"slices"
	"syscall"
	"time"

	"linktest/internal/base/awake"
	"linktest/internal/base/version"
	"linktest/internal/facts/machine"
	"linktest/internal/run/control"
	"linktest/internal/run/protocol"
	"linktest/internal/run/task"
)

const (
	joinTime = time.Minute
	// arrivals is how many connections may be proving themselves at a time.
	arrivals = 16
)

// join opens the rank's port and tells the launcher about it.
func (r *rank) join(contact protocol.Contact) error {
	address := ""
	if contact.Local {
		address = "127.0.0.1"
	}
	r.paths.ports = contact.Ports
	listener, err := control.Listen(address, contact.Ports)
	if err != nil {
		return err
	}
	joining := protocol.Joining{Version: version.Number, Port: listener.Addr().(*net.TCPAddr).AddrPort().Port(),
		Machine: machine.This().BootID()}
	if joining.Host, err = os.Hostname(); err != nil {
		return err
	}
	if t := task.FromEnv(); t != nil && os.Getenv(protocol.RankVariable) == "" {
		joining.Node, joining.Place, joining.Part = t.Node, t.Place, t.Component
	}
	conn, err := r.reachLauncher(contact.Addresses)
	if err != nil {
		return fmt.Errorf("%s cannot reach the launcher: %w", joining.Host, err)
	}
	defer conn.Close()
	launcher := conn.RemoteAddr().String()
	r.node = control.NewNode(r.network, int(r.number), func() bool { return listening(launcher) })
	r.serve(listener)

	var refusal string
	_ = conn.SetDeadline(time.Now().Add(joinTime))
	if err := errors.Join(conn.Send(joining), conn.Receive(&refusal)); err != nil {
		return fmt.Errorf("%s joining the launcher at %s: %w", joining.Host, launcher, err)
	}
	if refusal != "" {
		return errors.New(refusal)
	}
	go r.awaitAdoption(launcher)
	return nil
}

// serve hands what arrives at the rank's port to whom it concerns.
func (r *rank) serve(listener net.Listener) {
	go r.network.Serve(listener, int(r.number), arrivals, func(conn *control.Conn) {
		if conn.Hello.Purpose == control.Adopt {
			r.node.Accept(conn)
		} else {
			r.inbox.enter(conn)
		}
	})
}

// reachLauncher tries the launcher's addresses, each a little after the one before.
func (r *rank) reachLauncher(addresses []string) (*control.Conn, error) {
	// Slurm knows by which address the nodes reach the host of srun.
	known := func(address string) bool {
		ip, _, _ := net.SplitHostPort(address)
		return ip == os.Getenv("SLURM_LAUNCH_NODE_IPADDR")
	}
	if i := slices.IndexFunc(addresses, known); i > 0 {
		addresses = slices.Concat(addresses[i:i+1], addresses[:i], addresses[i+1:])
	}
	ctx, cancel := awake.WithTimeout(context.Background(), joinTime)
	defer cancel()
	connected, failed := make(chan *control.Conn), make(chan error, len(addresses))
	var failures []error
	for tried := 0; len(failures) < len(addresses); {
		if tried < len(addresses) {
			go func(address string) {
				conn, err := r.network.Persist(ctx, address, control.Hello{Purpose: control.Join, From: r.number, To: control.Launcher})
				if err != nil {
					failed <- err
					return
				}
				select {
				case connected <- conn:
				case <-ctx.Done():
					_ = conn.Close()
				}
			}(addresses[tried])
			tried++
		}
		select {
		case conn := <-connected:
			return conn, nil
		case err := <-failed:
			failures = append(failures, err)
		case <-time.After(2 * time.Second):
		}
	}
	return nil, errors.Join(failures...)
}

// listening reports whether the launcher's port may still be open.
func listening(address string) bool {
	conn, err := net.DialTimeout("tcp", address, 5*time.Second)
	if err == nil {
		_ = conn.Close()
	}
	return !errors.Is(err, syscall.ECONNREFUSED)
}

// awaitAdoption ends a rank whose launcher vanished while the others were joining.
func (r *rank) awaitAdoption(launcher string) {
	const period, longest = 3 * time.Second, 30 * time.Minute
	for waited := time.Duration(0); ; waited += period {
		if time.Sleep(period); r.node.Adopted() {
			return
		}
		if waited > longest || !listening(launcher) {
			r.node.Quit(control.Exit{Reason: "the launcher is gone"})
			return
		}
	}
}
