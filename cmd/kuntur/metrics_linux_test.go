package main

import (
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/kuntur-htc/kuntur/internal/testpool"
)

func TestOnlyTheLeaderListsTargets(t *testing.T) {
	t.Parallel()
	first, second := "127.0.0.1:"+testpool.FreePort(t), "127.0.0.1:"+testpool.FreePort(t)
	h := newHost(t, "ETCD_ENDPOINTS="+testpool.StartEtcd(t).URL, "METRICS_ADDRESS="+first)
	leader, invitation := newScraper(h, first), h.invite("--role", "manager")
	other := host{h.In(t), t}
	other.Env = append(slices.Clone(h.Env), "_CONDOR_METRICS_ADDRESS="+second, "_CONDOR_DAEMON_LIST=MASTER,COLLECTOR")
	other.launch("far", "--name", "far", invitation)
	var pages map[string]string
	testpool.Await(t, "the standby to attend", func() bool { pages = leader.pages(); return pages["manager@far"] != "" })
	if !strings.Contains(pages["manager"], "\nkuntur_manager_leader 1\n") || !strings.Contains(pages["manager@far"], "\nkuntur_manager_leader 0\n") {
		t.Errorf("the leader has\n%s\nand the standby\n%s", pages["manager"], pages["manager@far"])
	}
	standby := leader
	if standby.address = second; len(standby.pages()) > 0 {
		t.Error("the standby lists targets")
	}
	standby.get("/metrics", http.StatusOK)
	standby.get("/metrics?daemon=schedd", http.StatusServiceUnavailable)
}
