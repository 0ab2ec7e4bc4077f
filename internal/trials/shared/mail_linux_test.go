package shared

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/kuntur-htc/kuntur/internal/testpool"
)

func TestTheMailerRunsAsTheOwnerAndTheEventLogIsRoots(t *testing.T) {
	isolated(t, func(t *testing.T) {
		root := testpool.NewShared(t, "MAIL=$(LOCAL_DIR)/mailer", "EVENT_LOG=$(LOG)/EventLog")
		sh(t, root, `cd "$(condor_config_val LOCAL_DIR)" && printf '#!/bin/sh\necho $(id -u) $3 >$HOME/draft; mv $HOME/draft $HOME/sent\n' >mailer && chmod 755 mailer`)
		alice := root.As("alice")
		complete(t, alice, shellJob(head, "true")+"notification = Complete\nqueue\n")
		sent := filepath.Join(alice.Dir, "sent")
		testpool.Await(t, "the mail", func() bool { _, err := os.Stat(sent); return err == nil })
		equal(t, "the mail", describe(sent), "4201 -rw-r--r-- 4201 alice@"+testpool.Domain+"\n")
		testpool.Await(t, "the event", func() bool { return root.Shell(`grep -q ^005 "$(condor_config_val EVENT_LOG)"`).Run() == nil })
		equal(t, "the event log's owner", sh(t, root, `stat -c %U "$(condor_config_val EVENT_LOG)"`), "root")
	})
}
