package watch

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// A condition is one of condor_watch_q's -exit.
type condition struct {
	grouper, state string
	status         int
}

func parseCondition(text string) (condition, error) {
	words := strings.Split(strings.ToLower(text), ",")
	if len(words) != 2 && len(words) != 3 {
		return condition{}, fmt.Errorf("%q is not a condition such as all,done or any,held,1", text)
	}
	status, err := strconv.ParseUint(append(words, "0")[2], 10, 8)
	c := condition{words[0], words[1], int(status)}
	switch {
	case !slices.Contains([]string{"all", "any", "none"}, c.grouper):
		return c, fmt.Errorf("%q is not all, any or none", c.grouper)
	case !slices.Contains([]string{"active", "done", "idle", "held"}, c.state):
		return c, fmt.Errorf("%q is not active, done, idle or held", c.state)
	case err != nil:
		return c, fmt.Errorf("%q is not an exit status from 0 to 255", words[2])
	}
	return c, nil
}

// holds follows HTCondor, for which a job that failed is done and one that was removed is not.
// A DAG between two nodes has no job of its own, and counts as one that is active.
func (c condition) holds(s scene) bool {
	all, _ := s.sum()
	active := all.active()
	for _, r := range s.Rows {
		if !r.over() && r.active() == 0 {
			active++
		}
	}
	count := map[string]int{"active": active, "done": all.ended(), "idle": all.Idle, "held": all.Held}[c.state]
	switch c.grouper {
	case "any":
		return count > 0
	case "none":
		return count == 0
	}
	return count > 0 && count == active+all.ended()+all.Removed
}

// An ending is how a watch comes to its end.
type ending struct {
	status int
	words  string
}

// firstMet ends a watch as condor_watch_q does.
func firstMet(conditions []condition) func(scene) *ending {
	return func(s scene) *ending {
		for _, c := range conditions {
			if c.holds(s) {
				words := fmt.Sprintf("Exiting with code %d because of condition \"%s %s\" at %s", c.status, c.grouper, c.state, s.At.Format("2006-01-02 15:04:05"))
				return &ending{c.status, words}
			}
		}
		return nil
	}
}

// whenOver ends a watch when there is no more to see, with the status 0 if everything succeeded.
func whenOver(s scene) *ending {
	all, open := s.sum()
	switch {
	case open > 0:
		return nil
	case all.Done < all.Total || all.Failed+all.Removed > 0:
		return &ending{status: 1}
	}
	return &ending{}
}
