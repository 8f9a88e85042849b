package sionfile

import "linktest/results"

// Rise appends to the counters that rose in a sweep's steps.
func (w *Writer) Rise(sweep int, r results.Rise) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.hasSweep(sweep) && w.hasRank(r.Rank) {
		w.sweeps[sweep].Rises = append(w.sweeps[sweep].Rises, r)
	}
}

// AllReduce appends to the all-reduces of a sweep.
func (w *Writer) AllReduce(sweep int, a results.AllReduce) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.hasSweep(sweep) {
		w.sweeps[sweep].AllReduce = append(w.sweeps[sweep].AllReduce, a)
	}
}

// GPUTest appends to the tests of a sweep's GPUs.
func (w *Writer) GPUTest(sweep int, t results.GPUTest) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.hasSweep(sweep) && w.hasRank(t.Rank) {
		w.sweeps[sweep].GPUTests = append(w.sweeps[sweep].GPUTests, t)
	}
}
