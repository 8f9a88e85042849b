package locate

import (
	"math"
	"slices"
)

// madToSigma turns a median absolute deviation into the standard deviation of a normal distribution.
const madToSigma = 1.4826

// quantile sorts values and returns the one at share q, or NaN if there is none.
func quantile[T float32 | float64](values []T, q float64) float64 {
	if len(values) == 0 {
		return math.NaN()
	}
	slices.Sort(values)
	return float64(values[int(q*float64(len(values)-1))])
}

// Median sorts values and returns the lower of the middle ones, or NaN if there is none.
func Median[T float32 | float64](values []T) float64 { return quantile(values, 0.5) }

// surprise is minus the logarithm of Chernoff's bound on the chance of k or more
// hits in n trials at rate p. It is 0 unless k is above what p gives.
func surprise(k, n, p float64) float64 {
	p = max(p, 1e-9)
	if n <= 0 || k <= n*p {
		return 0
	}
	s := k * math.Log(k/(n*p))
	if k < n {
		s += (n - k) * math.Log((n-k)/(n*(1-p)))
	}
	return s
}

// significant says whether a surprise would come by chance less than once in a
// thousand runs that each try so many suspects.
func significant(surprise float64, tried int) bool {
	return surprise > math.Log(1000*float64(max(tried, 1)))
}

// count tallies cells.
type count struct{ n, slow int32 }

func (c *count) add(slow bool) {
	if c.n++; slow {
		c.slow++
	}
}

func (c count) plus(o count) count  { return count{c.n + o.n, c.slow + o.slow} }
func (c count) minus(o count) count { return count{c.n - o.n, c.slow - o.slow} }
func (c count) share() float64      { return float64(c.slow) / float64(max(c.n, 1)) }

// variety notes whether it has seen two different numbers.
type variety struct {
	first   int32 // plus 1
	several bool
}

func (v *variety) see(n int32) {
	if v.first == 0 {
		v.first = n + 1
	}
	v.several = v.several || v.first != n+1
}
