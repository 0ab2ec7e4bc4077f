package urls

import (
	"crypto/x509"
	"encoding/pem"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/kuntur-htc/kuntur/internal/testpool"
)

const (
	s3Host    = "127.0.0.1:8333"
	secretKey = "correct/horse+battery"
)

// startS3 starts a server that takes only signed requests, and has a bucket "lab". It returns its certificate.
// The server ends with the test's namespaces.
func startS3(t *testing.T) string {
	dir, lender := t.TempDir(), httptest.NewTLSServer(nil)
	defer lender.Close()
	key, err := x509.MarshalPKCS8PrivateKey(lender.TLS.Certificates[0].PrivateKey)
	certificate := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: lender.Certificate().Raw})
	for name, text := range map[string][]byte{
		"cert.pem": certificate, "key.pem": pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key}),
		"s3.json": []byte(`{"identities": [{"name": "alice", "actions": ["Read", "Write"],
			"credentials": [{"accessKey": "ALICE", "secretKey": "` + secretKey + `"}]}]}`),
	} {
		if err == nil {
			err = os.WriteFile(filepath.Join(dir, name), text, 0o600)
		}
	}
	// It makes sockets with fixed names in /tmp, so it gets its directory for that.
	const ownTmp = `exec 3<"$(command -v weed)" && mount --bind . /tmp && cd /tmp && exec /proc/self/fd/3 "$@"`
	weed := exec.CommandContext(t.Context(), "unshare", "--mount", "sh", "-c", ownTmp, "sh",
		"server", "-dir=.", "-ip=127.0.0.1", "-master.telemetry=false", "-master.volumeSizeLimitMB=16",
		"-master.peers=none", "-s3", "-s3.config=s3.json", "-s3.cert.file=cert.pem", "-s3.key.file=key.pem")
	said := &strings.Builder{}
	weed.Dir, weed.Env, weed.Stderr = dir, []string{"HOME=/tmp", "PATH=" + os.Getenv("PATH")}, said
	if err == nil {
		err = weed.Start()
	}
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if _ = weed.Wait(); t.Failed() {
			t.Log(said)
		}
	})
	answers := func(client *http.Client, method, address string, status int) func() bool {
		return func() bool {
			request, _ := http.NewRequestWithContext(t.Context(), method, address, nil)
			response, err := client.Do(request)
			return err == nil && response.Body.Close() == nil && response.StatusCode == status
		}
	}
	testpool.Await(t, "the bucket", answers(lender.Client(), http.MethodPost, "http://127.0.0.1:8888/buckets/lab/", http.StatusCreated))
	testpool.Await(t, "a volume", answers(lender.Client(), http.MethodGet, "http://127.0.0.1:9333/dir/assign?collection=lab", http.StatusOK))
	testpool.Await(t, "a stranger to be refused", answers(lender.Client(), http.MethodGet, "https://"+s3Host+"/lab/a", http.StatusForbidden))
	return string(certificate)
}

func TestObjectsInS3(t *testing.T) {
	t.Parallel()
	testpool.Need(t, "weed", "unshare", "mount")
	testpool.Isolated(t, func(t *testing.T) {
		s := newSite(t)
		s.alice.Write("ca.pem", startS3(t))
		s.sh("umask 077; echo ALICE >id; echo " + secretKey + " >key; echo wrong >wrong")
		const common = "aws_access_key_id_file = id\ns3_secret_access_key_file = key\nenvironment = SSL_CERT_FILE=ca.pem\n" +
			"transfer_input_files = ca.pem\nlab = s3://" + s3Host + "/lab\n"
		const odd = "é 5%+&=~(x)"

		// Outputs are signed when the job has ended, by whichever schedd is there then, with the key of that moment.
		s.sh("cp key right; cp wrong key; mkdir -m 777 meet")
		s.submit(common+`shell = touch %[1]s/meet/in; until [ -e %[1]s/meet/go ]; do sleep 0.05; done; mkdir d; seq 400000 >d/big; echo odd >'d/%[2]s'; : >empty; cat .job.ad; env
			transfer_output_files = d, empty
			output = seen
			output_destination = $(lab)/run`, s.alice.Dir, odd)
		testpool.Await(t, "the job to start", func() bool { return s.sh("ls meet") == "in" })
		s.head.Kill("condor_schedd")
		s.sh("cp right key; touch meet/go")
		s.expect(s.outcome())

		s.submit(common+`shell = seq 400000 | cmp - big && cat '%[1]s' empty
			transfer_input_files = ca.pem, $(lab)/run/d/big, $(lab)/run/d/%[1]s, $(lab)/run/empty
			aws_region = somewhere
			output = out`, odd)
		s.expect(s.outcome())
		s.expect(s.sh("cat out"), "odd")

		// A spooled job takes its keys along, to where its worker cannot reach them.
		s.alice.Write("spooled.sub", common+"shell = cat; $KUNTUR_CHIRP getdir .\nwant_io_proxy = true\ninput = $(lab)/run/d/"+odd+"\noutput = out\nhold = true\nqueue\n")
		s.sh("condor_submit -spool spooled.sub && mv key away && condor_release -all")
		testpool.Await(t, "the spooled job to end", func() bool { return s.sh("condor_q -af 'JobStatus >= 4'") == "true" })
		s.expect(s.sh("condor_q -af HoldReason -constraint 'JobStatus == 5'"))
		s.sh("condor_transfer_data -all && printf 'odd\\nca.pem\\n' | cmp - out && condor_rm -all && mv away key")

		s.submit(common + "shell = true\ntransfer_input_files = ca.pem, $(lab)/absent")
		s.expect(s.outcome(), "13 404 ", "s3://"+s3Host+"/lab/absent", "NoSuchKey")
		s.submit(common + "shell = seq 400000\noutput = $(lab)/refused\ns3_secret_access_key_file = wrong")
		s.expect(s.outcome(), "12 403 ", "SignatureDoesNotMatch")
		// The keys are read with the owner's rights.
		s.head.Write("roots", secretKey)
		if err := os.Chmod(filepath.Join(s.head.Dir, "roots"), 0o600); err != nil {
			t.Fatal(err)
		}
		s.submit(common+"shell = true\ninput = $(lab)/run/empty\ns3_secret_access_key_file = %s/roots", s.head.Dir)
		s.expect(s.outcome(), "13 13 ", "aws_secret_access_key_file, on the access point", "permission denied")

		s.sh("rm key right")
		s.keptFrom(secretKey, s.worker.Dir, s.alice.Dir)
		s.keptFrom("X-Amz-", s.worker.Dir, s.alice.Dir, s.head.Dir)
	})
}
