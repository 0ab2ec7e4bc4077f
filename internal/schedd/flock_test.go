package schedd

import (
	"slices"
	"testing"

	"github.com/kuntur-htc/kuntur/internal/schedd/queue"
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
