package loop

/*
#include "pump.h"
*/
import "C"

import (
	"errors"
	"time"
	"unsafe"
)

// MaxThreads is the number of threads that a pump can have.
const MaxThreads = C.LT_MAX_THREADS

// Role is what a pump does on a link.
type Role int

// The roles.
const (
	Sender   Role = C.LT_SENDER
	Receiver Role = C.LT_RECEIVER
	Swapper  Role = C.LT_SWAPPER
)

// CreditRule is a struct lt_credit_rule.
type CreditRule struct {
	Least, Most int
	Horizon     time.Duration
}

// Reading is a struct lt_reading. Elapsed counts from the first message.
type Reading struct {
	Elapsed         time.Duration
	Bytes           int64
	Moved           uint64
	Running, Failed int
	Partial         bool
}

// Pump is a struct lt_pump. See pump.h for its methods.
type Pump struct {
	c      *C.struct_lt_pump
	loops  []Loop
	helped bool // other threads are running
}

// NewPump returns a pump for so many streams.
func NewPump(streams int, rule CreditRule, shared bool) *Pump {
	c := C.lt_pump_new(C.uint(streams), C.struct_lt_credit_rule{least: C.uint32_t(rule.Least),
		most: C.uint32_t(rule.Most), horizon: C.int64_t(rule.Horizon)}, truth(shared))
	if c == nil {
		panic("out of memory") // as C.malloc does
	}
	return &Pump{c: c}
}

// Add adds a stream on a loop that has begun a cell, and returns its number.
func (p *Pump) Add(l Loop, role Role) int {
	C.lt_pump_add(p.c, l.c, C.enum_lt_role(role))
	p.loops = append(p.loops, l)
	return len(p.loops) - 1
}

// Share starts a thread on each of these CPUs, which must be fewer than MaxThreads.
func (p *Pump) Share(cpus []int32) {
	if len(cpus) > 0 {
		p.helped = true
		C.lt_pump_share(p.c, (*C.int)(unsafe.Pointer(&cpus[0])), C.uint(len(cpus)))
	}
}

// Run works for so long, until so many bytes have arrived in all, or until no stream is running.
func (p *Pump) Run(duration time.Duration, bytes int64) Reading {
	r := C.lt_pump_run(p.c, C.int64_t(duration), C.uint64_t(bytes))
	return Reading{Elapsed: time.Duration(r.now - r.began), Bytes: int64(r.bytes), Moved: uint64(r.moved),
		Running: int(r.running), Failed: int(r.failed), Partial: r.partial != 0}
}

// Finish lets the streams run out.
func (p *Pump) Finish() { C.lt_pump_finish(p.c) }

// Bytes returns what a stream's receiver has.
func (p *Pump) Bytes(stream int) int64 { return int64(C.lt_pump_bytes(p.c, C.uint(stream))) }

// Running reports whether a stream has neither finished nor failed.
func (p *Pump) Running(stream int) bool { return C.lt_pump_state(p.c, C.uint(stream)) == C.LT_RUNNING }

// Err says why a stream failed, if it did. The transport's own words can be had only while no other thread runs.
func (p *Pump) Err(stream int) error {
	switch state := C.lt_pump_state(p.c, C.uint(stream)); {
	case state == C.LT_FAILED_GARBLED:
		return ErrGarbled
	case state != C.LT_FAILED:
		return nil
	case p.helped:
		return errors.New("a connection broke")
	}
	return p.loops[stream].err(C.LT_BROKEN)
}

// Halt ends the other threads.
func (p *Pump) Halt() {
	C.lt_pump_halt(p.c)
	p.helped = false
}

// Free halts and releases the pump.
func (p *Pump) Free() { C.lt_pump_free(p.c) }
