package doctor

import (
	"fmt"
	"strings"

	"github.com/kuntur-htc/kuntur/internal/lang/source"
)

// bareText matches a line that gives a bare name to an attribute that holds text.
var bareText = source.Pattern(`(?im)^\s*(?:EVAL)?(?:SET|DEFAULT)[ \t]+(BatchQueue|BatchProject|BatchExtraSubmitArgs|GridResource)[ \t]+([a-z_][\w-]*)[ \t]*$`)

// unquoted warns of the words in routes that were probably meant as text.
func (f Settings) unquoted() (warnings source.Problems) {
	for _, d := range f.Config.Definitions() {
		if !matches("JOB_ROUTER_ROUTE_* JOB_ROUTER_TRANSFORM_* JOB_TRANSFORM_*", bare(d)) {
			continue
		}
		for _, found := range bareText().FindAllStringSubmatch(d.Raw(), -1) {
			if name, value := found[1], found[2]; !strings.EqualFold(value, "undefined") {
				warnings.Warn(d.Pos, fmt.Sprintf("%s sets %s to %s, which without quotes is an attribute, and undefined for a job that lacks it", d.Name, name, value),
					fmt.Sprintf("write %q, or MY.%[1]s for the attribute", value))
			}
		}
	}
	return warnings
}
