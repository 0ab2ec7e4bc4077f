package manager

import (
	"context"
	"maps"
	"slices"
	"strings"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/kuntur-htc/kuntur/internal/wire"
)

// goesBy reports whether a schedd is on the machine with a name, with or without its domain.
func goesBy(schedd, machine string) bool {
	host := schedd[strings.LastIndexByte(schedd, '@')+1:]
	return host == machine || strings.HasPrefix(host, machine+".")
}

// Locate finds the schedd with a name, or on a machine with that name; or with no name, the only one.
func (m *manager) Locate(ctx context.Context, wanted *wire.ScheddAddress) (*wire.ScheddAddress, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	own := maps.Clone(m.schedds)
	maps.DeleteFunc(own, func(_ string, s *schedd) bool { return s.isGuest() })
	names := slices.Sorted(maps.Keys(own))
	if wanted.List && len(names) > 0 {
		return &wire.ScheddAddress{Names: names}, nil
	}
	found := own[wanted.Name]
	for _, name := range names {
		if found == nil && (wanted.Name == "" && len(names) == 1 || goesBy(name, wanted.Name)) {
			found = m.schedds[name]
		}
	}
	switch {
	case found != nil:
		return found.addressFor(wire.ProofOf(ctx).Local && found.member == nil), nil
	case len(names) == 0:
		return nil, status.Error(codes.NotFound, "the pool has no schedd at present")
	case wanted.Name == "":
		return nil, invalid("the pool has several schedds; choose one with -name: %s", strings.Join(names, ", "))
	}
	return nil, status.Errorf(codes.NotFound, "the pool has no schedd named %q; it has %s", wanted.Name, strings.Join(names, ", "))
}
