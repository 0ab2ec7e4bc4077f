package condor

import (
	"testing"

	"google.golang.org/grpc/codes"

	"github.com/kuntur-htc/kuntur/internal/gridmanager/backend"
)

func TestOnlyAJobThatCannotHaveArrivedIsRefused(t *testing.T) {
	for name, c := range map[string]struct {
		tries               int
		code                codes.Code
		missed, lacks, want bool
	}{
		"no token from the start":        {code: codes.Unauthenticated},
		"the token ends after an offer":  {tries: 1, code: codes.Unauthenticated, lacks: true, want: true},
		"the token ends after a search":  {missed: true, code: codes.Unauthenticated, want: true},
		"the user is shut out meanwhile": {tries: 1, code: codes.PermissionDenied, want: true},
		"the job itself is refused":      {tries: 1, code: codes.InvalidArgument, lacks: true},
		"it was offered twice":           {tries: 2, code: codes.InvalidArgument, lacks: true, want: true},
	} {
		if got := mayHaveArrived(backend.Run{Missed: c.missed}, c.tries, c.code, func() bool { return c.lacks }); got != c.want {
			t.Errorf("%s: got %v", name, got)
		}
	}
}
