package cgroup

import "testing"

func TestSystemdsControlGroupIsNoStrangers(t *testing.T) {
	h := &v2{own: "/kuntur.service", base: "/kuntur.service/kuntur-1"}
	for dir, want := range map[string]bool{".control": false, "kuntur-1/daemons": false, "kuntur-2": true, "other/.control": true} {
		if got := h.foreignDir(h.own + "/" + dir); got != want {
			t.Errorf("%s is foreign: got %v", dir, got)
		}
	}
}
