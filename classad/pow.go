package classad

import "math"

// power is math.Pow rounded to the nearest real, as C's library has it. math.Pow alone is
// often off in the last of the 16 digits that are printed.
func power(x, y float64) float64 {
	rough := math.Pow(x, y)
	moderate := func(f float64) bool { return 1e-280 < math.Abs(f) && math.Abs(f) < 1e280 }
	if !moderate(x) || !moderate(rough) || math.Abs(y) > 1e9 {
		return rough
	}
	x = math.Abs(x)
	guess := math.Log(x)
	log := wide{hi: -guess}.exp().times(wide{hi: x}).plus(wide{hi: -1}).plus(wide{hi: guess}) // one step of Newton's method
	return math.Copysign(log.times(wide{hi: y}).exp().hi, rough)
}

// A wide is a real of twice the precision: the sum of hi and a far smaller lo.
type wide struct{ hi, lo float64 }

func exactSum(a, b float64) wide {
	sum := a + b
	part := sum - a
	return wide{sum, (a - (sum - part)) + (b - part)}
}

func (a wide) plus(b wide) wide {
	sum := exactSum(a.hi, b.hi)
	return exactSum(sum.hi, sum.lo+a.lo+b.lo)
}

func (a wide) times(b wide) wide {
	product := float64(a.hi * b.hi) // the conversion keeps the compiler from fusing it
	return exactSum(product, math.FMA(a.hi, b.hi, -product)+a.hi*b.lo+a.lo*b.hi)
}

// exp sums Taylor's series for a small fraction of a, and squares that back up.
func (a wide) exp() wide {
	const halvings, terms = 14, 14
	a = a.times(wide{hi: 1.0 / (1 << halvings)})
	sum := wide{hi: 1}
	for n := float64(terms); n > 0; n-- {
		inverse := wide{1 / n, math.FMA(-1/n, n, 1) / n}
		sum = sum.times(a).times(inverse).plus(wide{hi: 1})
	}
	for range halvings {
		sum = sum.times(sum)
	}
	return sum
}
