package slots

import "time"

// A routine update waits briefly for others. After a burst they come steadyPace apart, so what a machine costs its
// manager does not follow how many jobs it runs.
const (
	routineDelay = 50 * time.Millisecond
	routineBurst = 12
	steadyPace   = 5 * time.Second
)

// A Pace spaces the updates that say only what claims are doing. The zero value is ready.
type Pace struct {
	paid time.Time // when those so far would have been sent, at the steady pace
}

// Delay returns how long to wait before sending one.
func (p *Pace) Delay(now time.Time) time.Duration {
	const allowance = routineBurst * steadyPace
	owed := min(max(p.paid.Sub(now), 0), allowance) // an urgent update may have cut the last wait short
	p.paid = now.Add(owed + steadyPace)
	return max(owed+steadyPace-allowance, routineDelay)
}
