// Package probe looks at the path of a flow, outside the timing and with no privilege.
// Its packets go only to the address of the flow's other end, which is a rank of the run.
package probe
