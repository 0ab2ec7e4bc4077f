package policy

import (
	"cmp"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/kuntur-htc/kuntur/classad"
	"github.com/kuntur-htc/kuntur/internal/job"
	"github.com/kuntur-htc/kuntur/internal/lang/transform"
)

type requirement struct {
	Rule
	warns bool
}

// Transforms reports whether [Site.Transform] could change a job.
func (s *Site) Transforms() bool { return len(s.transforms) > 0 }

// Transform applies the site's transforms to a job that is being submitted.
func (s *Site) Transform(now time.Time, ad *classad.Ad) error {
	for _, t := range s.transforms {
		if _, err := t.Apply(ad, classad.Env{Now: now, UserMap: s.UserMap}); err != nil {
			return fmt.Errorf("the site's job transform failed, which is for its administrator to mend: %w", err)
		}
	}
	return nil
}

// Vet checks a job against the submit requirements, in which MY is the schedd. It calls warn for those that only warn.
func (s *Site) Vet(now time.Time, schedd, ad classad.Scope, warn func(string)) error {
	env := classad.Env{My: schedd, Target: ad, Now: now, UserMap: s.UserMap}
	for _, r := range s.requirements {
		if env.Eval(r.When).IsTrue() {
			continue
		}
		var reason string
		if r.Reason != nil {
			reason, _ = env.Eval(r.Reason).AsString()
		}
		reason = cmp.Or(reason[:min(len(reason), job.MaxReason)], fmt.Sprintf("the job does not meet %s = %s", r.Name, brief(r.When)))
		if !r.warns {
			return errors.New(reason)
		}
		warn(reason)
	}
	return nil
}

// OnEviction applies a job's own transforms for a run that was ended, as retry_request_memory writes them.
// It reports whether any applied.
func OnEviction(now time.Time, ad *classad.Ad) (applied bool) {
	const most = 8
	has := job.Of(ad)
	names := strings.Split(has.Text("TransformOnEvict"), ",")
	for _, name := range names[:min(len(names), most)] {
		body := has.Text("TransformBody_" + strings.TrimSpace(name))
		if t, err := transform.Plain(strings.Split(body, "\x1e")); err == nil && body != "" {
			done, err := t.Apply(ad, classad.Env{Now: now, MaxSteps: steps})
			applied = applied || done && err == nil
		}
	}
	return applied
}
