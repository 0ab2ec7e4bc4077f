package submit

import (
	"fmt"
	"strconv"
	"strings"
)

// checkCron says why text is not a cron field over the numbers from low to high:
// a list of *, N or N-M, each with an optional /STEP.
func checkCron(text string, low, high int) error {
	for part := range strings.SplitSeq(text, ",") {
		span, step, stepped := strings.Cut(strings.TrimSpace(part), "/")
		if n, err := strconv.Atoi(step); stepped && (err != nil || n < 1) {
			return fmt.Errorf("the step %q is not a positive number", step)
		}
		if span == "*" {
			continue
		}
		least := low
		for _, bound := range strings.SplitN(span, "-", 2) {
			n, err := strconv.Atoi(strings.TrimSpace(bound))
			if err != nil || n < low || n > high {
				return fmt.Errorf("%q is not a number from %d to %d", bound, low, high)
			}
			if n < least {
				return fmt.Errorf("the range %s runs backwards", span)
			}
			least = n
		}
	}
	return nil
}
