package doctor

import "github.com/kuntur-htc/kuntur/internal/wire"

// Flocking judges the schedd's ties to other pools, given the words for what is wrong with one. A schedd that has none gets no section.
func Flocking(pools []*wire.FlockPool, fault func(*wire.FlockPool) (cause, remedy string)) []Section {
	if len(pools) == 0 {
		return nil
	}
	s := Section{Name: "flocking"}
	for _, pool := range pools {
		switch cause, remedy := fault(pool); pool.State {
		case wire.FlockPool_CONNECTED:
			s.note("jobs can flock to %s", pool.Name)
		case wire.FlockPool_UNUSED, wire.FlockPool_LEAVING:
			s.note("none flock to %s, since %s", pool.Name, cause)
		case wire.FlockPool_UNINVITED:
			s.fail(remedy, "no job flocks to %s: %s", pool.Name, cause)
		default:
			s.warn(remedy, "no job flocks to %s: %s", pool.Name, cause)
		}
	}
	return []Section{s}
}
