package results

// Outage says when the launcher was without a rank. It is zero for a rank that was
// never lost, and in the results of release 1.0.0.
type Outage struct {
	Count  int     // how often the rank was lost
	At     float64 // the last time, since Run.Started
	Length float64 // from loss to return, summed over the times that it came back
}
