package urls

import (
	"encoding/pem"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/kuntur-htc/kuntur/internal/testpool"
)

func TestAWorkerFetchesAndSendsOverHTTP(t *testing.T) {
	t.Parallel()
	testpool.Isolated(t, func(t *testing.T) {
		var stored sync.Map
		handler := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			switch _, password, _ := r.BasicAuth(); {
			case r.URL.Path == "/private" && password != "sesame":
				w.WriteHeader(http.StatusUnauthorized)
			case r.URL.Path == "/dead":
				<-r.Context().Done()
			case r.Method == http.MethodPut:
				body, _ := io.ReadAll(r.Body)
				stored.Store(r.URL.Path, string(body))
			case r.URL.Path == "/run":
				fmt.Fprint(w, "#!/bin/sh\ncat private proxied; id -u; stat -c %u private\n")
			default:
				fmt.Fprintln(w, r.RequestURI)
			}
		})
		plain, secure := httptest.NewServer(handler), httptest.NewTLSServer(handler)
		t.Cleanup(plain.Close)
		t.Cleanup(secure.Close)
		s := newSite(t)
		s.alice.Write("ca.pem", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: secure.Certificate().Raw})))
		private := func(password string) string {
			return strings.Replace(secure.URL, "//", "//alice:"+password+"@", 1) + "/private"
		}

		s.submit(`executable = %[1]s/run
			transfer_input_files = ca.pem, %[2]s, http://far.test/proxied
			environment = "SSL_CERT_FILE=ca.pem http_proxy=%[3]s"
			output = %[1]s/out`, secure.URL, private("sesame"), plain.URL)
		s.expect(s.outcome())
		out, _ := stored.Load("/out")
		if lines := strings.Fields(fmt.Sprint(out)); len(lines) != 4 || lines[0] != "/private" || lines[1] != "http://far.test/proxied" || lines[2] != lines[3] || lines[2] == "0" {
			t.Errorf("the job printed %q", out)
		}

		s.submit("shell = true\ntransfer_input_files = %s/a", secure.URL)
		s.expect(s.outcome(), "13 0 ", secure.URL+"/a", "unknown authority")
		s.submit("shell = true\nenvironment = SSL_CERT_FILE=ca.pem\ntransfer_input_files = ca.pem, %s?key=mistaken", private("mistaken"))
		held := s.outcome()
		if s.expect(held, "13 401 ", secure.URL+"/private: the server answered 401 Unauthorized"); strings.Contains(held+s.sh("cat log"), "mistaken") {
			t.Errorf("a secret shows in %s", held)
		}
		s.keptFrom("mistaken", s.worker.Dir)

		s.head.With("_CONDOR_URL_TRANSFER_TIMEOUT=1", "_CONDOR_URL_TRANSFER_RETRIES=0").Join(s.head.Run("kuntur", "invite"), "hasty")
		s.submit("shell = true\nrequirements = Machine == \"hasty\"\ntransfer_input_files = %s/dead", plain.URL)
		s.expect(s.outcome(), "13 110 ", "silent for 1s")

		// The ceilings are the access point's to enforce, and leave URLs alone.
		s.submit("shell = echo >a; echo >b\nshould_transfer_files = yes\nmax_transfer_output_mb = 0\ntransfer_output_remaps = \"b = %s/b\"", plain.URL)
		s.expect(s.outcome(), "33 0 ", "with a they would pass")
		if b, _ := stored.Load("/b"); b != "\n" {
			t.Errorf("b is %q", b)
		}
	})
}

func TestAJobThatWaitsForAServerKeepsItsSlotAndCanBeRemoved(t *testing.T) {
	t.Parallel()
	testpool.Isolated(t, func(t *testing.T) {
		asked, left := make(chan struct{}), make(chan struct{})
		server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
			close(asked)
			<-r.Context().Done()
			close(left)
		}))
		t.Cleanup(server.Close)
		s := newSite(t, "_CONDOR_TRANSFER_STALL_TIME=1", "_CONDOR_URL_TRANSFER_TIMEOUT=600")
		s.submit("shell = true\nrequest_cpus = 2\ntransfer_input_files = %s/slow", server.URL)
		await(t, "the request", asked)
		s.submit("shell = true\nrequest_cpus = 2")
		<-time.After(2500 * time.Millisecond) // in which a stalled run would have lent its slot
		s.expect(s.sh("condor_q -af ClusterId JobStatus"), "1 2\n2 1")
		s.sh("condor_rm 1")
		await(t, "the download to be given up", left)
		s.expect(s.outcome())
	})
}

func await(t *testing.T, what string, done <-chan struct{}) {
	t.Helper()
	select {
	case <-done:
	case <-time.After(testpool.Patience):
		t.Fatalf("waited in vain for %s", what)
	}
}
