// Package load works out the figures of the sweeps that load a fabric: rings, incasts, all rails at once,
// latency under load, and tails. The verdict, the summary, the exports and the report all take them from here.
//
// Rates are bytes per second, and times seconds. A figure that nothing was measured for is NaN.
package load
