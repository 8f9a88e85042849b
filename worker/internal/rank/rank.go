// Package rank is the inside of a worker.
package rank

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"runtime"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"

	"linktest/cgo"
	"linktest/internal/base/awake"
	"linktest/internal/run/control"
	"linktest/internal/run/protocol"
	"linktest/kernels"
)

type rank struct {
	number  int32
	network control.Network
	node    *control.Node
	inbox   *inbox

	timeout   time.Duration
	iface     string
	paths     paths
	endpoints []*cgo.Endpoint
	links     []*kernels.Link // by lane; nil where it could not be opened
	onHost    []*hostLane     // likewise
	seats     seats
	file      ownFile
	flows     *flows // nil outside a step with several links
}

// Run is worker.Run.
func Run(contactText string, number int, abandon func(error)) error {
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, protocol.StopSignals()...)
	contact, err := protocol.ParseContact(contactText)
	if err != nil {
		return err
	}
	r := &rank{number: int32(number), network: control.Network{Secret: control.Secret(contact.Secret)},
		inbox: newInbox()}
	if err := r.join(contact); err != nil {
		return fmt.Errorf("rank %d: %w", number, err)
	}
	var returned atomic.Bool
	defer returned.Store(true)
	go func() {
		r.relay(signals)
		time.Sleep(3 * time.Second)
		if !returned.Load() {
			abandon(r.ending())
		}
	}()
	for {
		r.tendUntilOrdered()
		select {
		case job := <-r.node.Jobs:
			r.perform(job)
		case <-r.node.Done:
			r.close()
			return r.ending()
		}
	}
}

// relay turns signals into a request that the whole run stop. Slurm signals every
// process at once, and a rank that simply exited would look like a fault.
func (r *rank) relay(signals <-chan os.Signal) {
	for {
		select {
		case s := <-signals:
			if !r.node.Adopted() {
				r.node.Quit(control.Exit{Reason: "stopped before the run began"})
			}
			r.node.AskToStop(unix.SignalName(s.(unix.Signal)))
		case <-r.node.Done:
			return
		}
	}
}

func (r *rank) ended() bool {
	select {
	case <-r.node.Done:
		return true
	default:
		return false
	}
}

func (r *rank) ending() error {
	if reason := r.node.Exit.Reason; reason != "" {
		return fmt.Errorf("rank %d: %s", r.number, reason)
	}
	return nil
}

func (r *rank) close() {
	r.dropFlows(false)
	r.file.close()
	for _, endpoint := range r.endpoints {
		endpoint.Close(r.node.Exit.Clean)
	}
}

func (r *rank) perform(job control.Job) {
	var order protocol.Order
	err := control.Decode(job.Body, &order)
	if order.Flows == nil {
		r.dropFlows(false)
	}
	if order.Meet == nil { // a meeting begins by waiting
		runtime.Gosched() // the order goes on to the ranks below before this one is busy
	}
	switch {
	case err != nil:
	case order.Survey != nil:
		r.node.Reply(job, control.Encode(r.survey(order.Survey)), false)
	case order.Describe:
		r.node.Reply(job, control.Encode(protocol.Describe(cgo.ThisHost().Describe())), false)
	case order.Setup != nil:
		err = answer(r, job, func(p protocol.Placement) any { return r.setUp(order.Setup, p) })
	case order.Meet != nil:
		r.takeSeat(order.Meet.Lane)
		err = answer(r, job, func(p protocol.Partner) any { return r.measure(job, order.Meet, p) })
	case order.Flows != nil && order.Flows.Stage == protocol.Connect:
		err = answer(r, job, func(p protocol.FlowsPart) any { return r.flowStage(job, order.Flows, p) })
	case order.Flows != nil:
		r.node.Reply(job, control.Encode(r.flowStage(job, order.Flows, protocol.FlowsPart{})), false)
	case order.Collective != nil:
		r.takeSeat(order.Collective.Lane)
		m := r.collective(job, order.Collective)
		r.node.Reply(job, control.Encode(m), m.Detail != "")
	case order.GPU != nil:
		r.takeSeat(order.GPU.Lane)
		r.node.Reply(job, control.Encode(r.testGPU(order.GPU)), false)
	case order.Trace != nil:
		err = answer(r, job, func(flows []kernels.Flow) any { return r.trace(job, order.Trace, flows) })
	case order.Probe != nil:
		err = answer(r, job, func(flows []kernels.Flow) any { return r.probe(job, order.Probe, flows) })
	case order.Routes != nil:
		r.node.Reply(job, control.Encode(r.detour(order.Routes)), false)
	case order.Rest != nil:
		err = answer(r, job, func(p protocol.RestPart) any { return r.rest(order.Rest, p) })
	}
	if err != nil {
		r.node.Quit(control.Exit{Reason: "an order made no sense: " + err.Error()})
	}
}

func answer[Part any](r *rank, job control.Job, do func(Part) any) error {
	var part Part
	if err := control.Decode(job.Part, &part); err != nil {
		return err
	}
	r.node.Reply(job, control.Encode(do(part)), false)
	return nil
}

// libraryPatience is a little longer than a blocking call takes that was given the time-out.
func (r *rank) libraryPatience() time.Duration { return max(r.timeout, 2*time.Second) + 2*time.Second }

// guard aborts the link when ctx ends. If the main thread then does not come back
// within the time-out, a library holds it, and guard answers the job with what stuck returns.
// Release must be called before the link is used again.
func (r *rank) guard(ctx context.Context, job control.Job, link interface{ Abort(bool) }, stuck func() any) (release func()) {
	released, finished := make(chan struct{}), make(chan struct{})
	cancel := context.AfterFunc(ctx, func() {
		defer close(finished)
		link.Abort(true)
		limit := awake.NewTimer(r.libraryPatience())
		defer limit.Stop()
		select {
		case <-released:
		case <-limit.C:
			r.node.Reply(job, control.Encode(stuck()), true)
		}
	})
	return func() {
		if close(released); !cancel() {
			<-finished
			link.Abort(false)
		}
	}
}
