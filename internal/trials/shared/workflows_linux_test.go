package shared

import (
	"testing"

	"github.com/kuntur-htc/kuntur/internal/testpool"
)

func TestUsersWorkflowsKeepApart(t *testing.T) {
	isolated(t, func(t *testing.T) {
		root := testpool.NewShared(t)
		users := map[string]*testpool.Pool{"alice": root.As("alice"), "bob": root.As("bob")}
		for _, user := range users {
			sh(t, user, `printf '#!/bin/sh\nid -un >>ran\nuntil [ -e go ]; do sleep 0.05; done\n' >step && chmod +x step &&
				printf 'executable = step\nqueue\n' >n.sub &&
				printf 'JOB a n.sub\nJOB b n.sub\nSCRIPT POST a step\nPARENT a CHILD b\n' >w.dag && condor_submit_dag w.dag &&
				until [ -s ran ]; do sleep 0.05; done`)
		}
		sh(t, users["bob"], "condor_rm -constraint 'JobUniverse == 7' || true; condor_wait w.dag.dagman.log")
		sh(t, users["alice"], "touch go && condor_wait w.dag.dagman.log && grep 'return value 0' w.dag.dagman.log")
		equal(t, "who ran alice's nodes and script", sh(t, users["alice"], "xargs <ran"), "alice alice alice")
		equal(t, "who ran bob's first node", sh(t, users["bob"], "xargs <ran"), "bob")
		equal(t, "the owners of their files", sh(t, users["alice"], "stat -c %U w.dag.* | sort -u"), "alice")
		equal(t, "bob's rescue file", sh(t, users["bob"], "stat -c %U w.dag.rescue001"), "bob")
	})
}
