package urls

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/kuntur-htc/kuntur/internal/testpool"
)

func TestAPluginNeverHasTheDaemonsRights(t *testing.T) {
	t.Parallel()
	testpool.Isolated(t, func(t *testing.T) {
		head := testpool.NewShared(t, "DAEMON_LIST = MASTER, COLLECTOR, SCHEDD")
		head.Write("plugin", `#!/bin/sh
			case $1 in
			-classad) printf 'SupportedMethods = "https"\nStartdAttrs = "AskedAs"\nAskedAs = %s\n' $(id -u) ;;
			*/refused*) echo "no luck with $1" >&2; exit 1 ;;
			*) echo $(id -u) "$1" >"$2" ;;
			esac`)
		worker := head.With("_CONDOR_FILETRANSFER_PLUGINS="+filepath.Join(head.Dir, "plugin")).Join(head.Run("kuntur", "invite", "--uid-domain", testpool.Domain), "worker")
		s := site{t, head, worker, head.As("alice")}
		testpool.Await(t, "the plug-in's answer, as a slot's account", func() bool { return s.sh("condor_status -af 'AskedAs >= 1500000000'") == "true" })

		// The plug-in for https gets S3's URLs, signed.
		s.sh("echo ALICE >id; echo hush >key")
		const common = "aws_access_key_id_file = id\naws_secret_access_key_file = key\noutput = out\nshell = cat a\n"
		s.submit(common + "transfer_input_files = s3://store.test/lab/a")
		s.expect(s.outcome())
		s.expect(s.sh("cat out"), "4201 https://store.test/lab/a?", "X-Amz-Signature=")
		s.submit(common + "transfer_input_files = s3://store.test/lab/refused")
		if held := s.outcome(); !strings.HasSuffix(held, "no luck with https://store.test/lab/refused") {
			t.Errorf("got %s", held)
		}
	})
}
