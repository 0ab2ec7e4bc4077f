package schedd

import (
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/kuntur-htc/kuntur/internal/schedd/queue"
	"github.com/kuntur-htc/kuntur/internal/wire"
)

func TestNoNameStandsForTwoPools(t *testing.T) {
	var members []member
	join := func(manager string, addresses ...string) {
		name := unusedName(members, manager)
		names := append([]string{name}, unusedAliases(members, name, addresses)...)
		members = append(members, member{hostRecord{Name: name}, &host{described: queue.Host{Names: names}}})
	}
	join("cm.campus.test", "cm.campus.test:9618", "172.17.0.1:9618", "127.0.0.1:9618")
	join("cm.other.test", "cm.campus.test:1", "172.17.0.1:9618", "10.0.0.2:9618", "127.0.0.1:9618")
	join("CM")
	for name, want := range map[string][]string{
		"cm": {"cm.campus.test"}, "cm.campus.test": {"cm.campus.test"}, "172.17.0.1": {"cm.campus.test"}, "127.0.0.1:9618": {"cm.campus.test"},
		"10.0.0.2": {"cm.other.test"}, "cm-2": {"CM-2"}, "127.0.0.1": nil,
	} {
		var got []string
		used, _, _ := arrange(members, []string{name})
		for _, m := range used {
			got = append(got, m.Name)
		}
		if !slices.Equal(got, want) {
			t.Errorf("FLOCK_TO = %s sends jobs to %v, want %v", name, got, want)
		}
	}
}

func TestAHostsListsAreBoundedOverAllItsMessages(t *testing.T) {
	var a allowance
	for i := range mostHostAttributes {
		if err := a.take(&wire.Guidance{Significant: []string{"0", strconv.Itoa(i)}}); err != nil {
			t.Fatal(err)
		}
	}
	for want, guidance := range map[string]*wire.Guidance{
		"job attributes":         {Significant: []string{"another"}},
		"revoked members":        {Revoked: []string{strings.Repeat("7", 65)}},
		"NEGOTIATOR_MATCH_EXPRS": {MatchExprs: strings.Repeat(" ", mostHostExprBytes+1)},
	} {
		if err := a.take(guidance); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
