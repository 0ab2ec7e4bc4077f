package grid

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
)

// AdType is the MyType of the ad that a schedd has for each user of a resource.
const AdType = "Grid"

// UsualLimit is how many of one user's jobs a resource has at once, unless the site says otherwise.
const UsualLimit = 1000

// Limits is the value of GRIDMANAGER_MAX_SUBMITTED_JOBS_PER_RESOURCE: a number, and then pairs of a name and its own number.
type Limits struct {
	usual  int
	byName map[string]int
}

// ParseLimits reads the items of that list.
func ParseLimits(items []string) (Limits, error) {
	if len(items)%2 == 0 {
		return Limits{}, errors.New("it needs a number, and then pairs of a resource's name and a number")
	}
	limits := Limits{byName: map[string]int{}}
	for i := 0; i < len(items); i += 2 {
		most, err := strconv.Atoi(items[i])
		switch {
		case err != nil || most < 0:
			return limits, fmt.Errorf("%q is not a number of jobs", items[i])
		case i == 0:
			limits.usual = most
		default:
			limits.byName[strings.ToLower(items[i-1])] = most
		}
	}
	return limits, nil
}

// Of returns the limit of a resource.
func (l Limits) Of(resource Resource) int {
	if most, ok := l.byName[strings.ToLower(resource.Name())]; ok {
		return most
	}
	return l.usual
}
