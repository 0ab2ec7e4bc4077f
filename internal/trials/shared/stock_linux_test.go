package shared

import (
	"fmt"
	"io"
	"net"
	"os"
	"strings"
	"testing"

	"github.com/kuntur-htc/kuntur/internal/layout"
	"github.com/kuntur-htc/kuntur/internal/testpool"
)

// withStock returns a user's view of a pool in which $STOCK has HTCondor's own tools.
func withStock(t *testing.T, p *testpool.Pool, user string) *testpool.Pool {
	t.Helper()
	return p.As(user).With("STOCK=" + testpool.Stock(t))
}

func TestStockClientsAreWhoTheyProveToBe(t *testing.T) {
	testpool.Stock(t)
	isolated(t, func(t *testing.T) {
		root := testpool.NewShared(t, noStartd, "DENY_WRITE = bob@"+testpool.Domain)
		alice, bob := withStock(t, root, "alice"), withStock(t, root, "bob")
		const ping = "$STOCK/condor_ping -type schedd -table READ WRITE ADMINISTRATOR | awk 'NR > 1 {print $1, $2, $5, $6}'"
		equal(t, "alice", sh(t, alice, ping), "READ FS ALLOW alice@pool.test\nWRITE FS ALLOW alice@pool.test\nADMINISTRATOR FAIL FAIL FAIL")
		equal(t, "bob", sh(t, bob, ping), "READ FS ALLOW bob@pool.test\nWRITE FAIL FAIL FAIL\nADMINISTRATOR FAIL FAIL FAIL")

		// A schedd that has no key of the pool's checks a token through the manager.
		annex := root.Join(sh(t, root, "kuntur invite --role access --uid-domain "+testpool.Domain), "annex")
		var address string
		testpool.Await(t, "the other schedd's port", func() bool {
			text, _ := os.ReadFile(layout.Of(annex.Config()).AddressFile(layout.Schedd))
			address, _, _ = strings.Cut(string(text), "\n")
			return address != ""
		})
		sh(t, bob, "umask 077; mkdir -p .condor/tokens.d; echo "+sh(t, root, "condor_token_create -identity alice")+" > .condor/tokens.d/hers")
		there := fmt.Sprintf("_CONDOR_SEC_CLIENT_AUTHENTICATION_METHODS=IDTOKENS $STOCK/condor_ping -address '%s' -table WRITE | awk 'NR > 1 {print $2, $5, $6}'", address)
		equal(t, "the holder of alice's token", sh(t, bob, there), "IDTOKENS ALLOW alice@pool.test")
	})
}

func TestAStrangerWhoIsNotTLSGetsNothing(t *testing.T) {
	isolated(t, func(t *testing.T) {
		root := testpool.NewShared(t, noStartd, scheddPort)
		authorityOf(t, root)
		for what, sent := range map[string]string{
			"a web request":  "GET / HTTP/1.0\r\n\r\n",
			"a bare query":   "\x01\x00\x00\x00\x08\x00\x00\x00\x00\x00\x00\x00\x05",
			"a huge frame":   "\x01\x00\x0f\xff\xff",
			"an empty wish":  "\x01\x00\x00\x00\x12\x00\x00\x00\x00\x00\x00\xea\x6a" + strings.Repeat("\x00", 10),
			"endless frames": strings.Repeat("\x00\x00\x00\x00\x00", 20_000),
		} {
			for _, address := range []string{manager, schedd} {
				conn, err := net.Dial("tcp", address)
				check(t, err)
				_, _ = io.WriteString(conn, sent) // it may be hung up on sooner
				answer, _ := io.ReadAll(conn)
				conn.Close()
				equal(t, "the answer to "+what, string(answer), "")
			}
		}
		if log := sh(t, root, "cat log/CollectorLog"); !strings.Contains(log, "without saying who it is") {
			t.Errorf("the log does not explain the bare query:\n%s", log)
		}
		sh(t, root, "condor_q -allusers")
	})
}
