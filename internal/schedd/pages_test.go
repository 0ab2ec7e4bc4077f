package schedd

import (
	"testing"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/kuntur-htc/kuntur/internal/job"
	"github.com/kuntur-htc/kuntur/internal/wire"
)

// The writer indexes by both, and anyone who may read can send them.
func TestAPageOfNoStateOrAfterNoJobIsRefused(t *testing.T) {
	for _, page := range []*wire.Page{{Status: -1}, {Status: 8}, {After: job.ID{Cluster: 1, Proc: -5}.Key()}} {
		if err := new(schedd).listPage(t.Context(), &listing{}, page); status.Code(err) != codes.InvalidArgument {
			t.Errorf("%v gave %v", page, err)
		}
	}
}
