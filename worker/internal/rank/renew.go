package rank

// renewBuffers gives a lane fresh buffers if a failed link may still write into its own. Checking
// those would blame the next partner. Without memory for new ones, the lane's next cells fail and say so.
func (r *rank) renewBuffers(lane int) {
	allocate := r.seats.allocators[lane]
	if allocate == nil || !r.links[lane].Tainted() {
		return
	}
	set, err := allocate()
	if err != nil {
		return
	}
	if host, ok := r.seats.memories[lane].(interface{ Discard() }); ok {
		host.Discard()
	}
	r.links[lane].Move(set.buffers)
	r.seats.memories[lane] = set.memory
}
