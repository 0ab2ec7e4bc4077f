package network

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"errors"
	"fmt"
	"net"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/kuntur-htc/kuntur/internal/layout"
	"github.com/kuntur-htc/kuntur/internal/testpool"
)

// selfSigned returns a certificate for either end of a connection on loopback, and its key.
func selfSigned(t *testing.T) (public, private string) {
	key, made := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	template := &x509.Certificate{
		Subject: pkix.Name{CommonName: "etcd"}, NotAfter: time.Now().Add(time.Hour), IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)},
		IsCA: true, BasicConstraintsValid: true, KeyUsage: x509.KeyUsageCertSign | x509.KeyUsageDigitalSignature,
	}
	certificate, signed := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	secret, encoded := x509.MarshalECPrivateKey(key)
	if err := errors.Join(made, signed, encoded); err != nil {
		t.Fatal(err)
	}
	return string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate})), string(pem.EncodeToMemory(&pem.Block{Type: "EC PRIVATE KEY", Bytes: secret}))
}

func personalPool(t *testing.T, settings string) *testpool.Pool {
	p := testpool.New(t)
	p.Write("condor_config", "PERSONAL_POOL = true\nNETWORK_INTERFACE = 127.0.0.1\nCOLLECTOR_PORT = 0\n"+settings)
	p.Env = append(p.Env, "CONDOR_CONFIG="+filepath.Join(p.Dir, "condor_config"))
	return p
}

func refuses(t *testing.T, p *testpool.Pool, want, name string, args ...string) {
	t.Helper()
	if output, err := p.Command(name, args...).CombinedOutput(); err == nil || !strings.Contains(string(output), want) {
		t.Errorf("%s %q should fail with %q, and gives %v:\n%s", name, args, want, err, output)
	}
}

func TestAPersonalPoolUsesAnEtcdThatWantsCertificates(t *testing.T) {
	t.Parallel()
	refuses(t, personalPool(t, "DAEMON_LIST = MASTER, COLLECTOR, HAD, REPLICATION\n"), "set ETCD_ENDPOINTS", "kuntur", "up")
	refuses(t, personalPool(t, "ETCD_ENDPOINTS = e1:2379\n"), "write each as https://host:2379", "kuntur", "up")

	keys := personalPool(t, "")
	public, private := selfSigned(t)
	keys.Write("etcd.pem", public)
	keys.Write("etcd.key", private)
	file, key := filepath.Join(keys.Dir, "etcd.pem"), filepath.Join(keys.Dir, "etcd.key")
	server := testpool.StartEtcdWith(t, "https://127.0.0.1:"+testpool.FreePort(t), func(argv ...string) *exec.Cmd { return exec.Command(argv[0], argv[1:]...) },
		"--cert-file", file, "--key-file", key, "--trusted-ca-file", file, "--client-cert-auth")
	anonymous := fmt.Sprintf("ETCD_ENDPOINTS = %s\nETCD_LEASE_TIME = 3\nETCD_CAFILE = %s\n", server.URL, file)
	settings := anonymous + fmt.Sprintf("ETCD_CERTFILE = %s\nETCD_KEYFILE = %s\n", file, key)
	refuses(t, personalPool(t, anonymous), "cannot use etcd at "+server.URL, "kuntur", "up")

	p := personalPool(t, "include ifexist : $(CONFIG_ROOT)/failover\n")
	p.Run("kuntur", "up")
	refuses(t, p, "set ETCD_ENDPOINTS", "kuntur", "invite", "--role", "manager")
	p.Write("failover", settings)
	refuses(t, p, "only at a restart", "condor_reconfig")
	p.Run("condor_restart")
	testpool.Await(t, "a leader", func() bool { return p.Run("condor_status", "-collector", "-af", "IsLeader") == "true\n" })
	p.Run("condor_reconfig")
	refuses(t, p, "its manager is the one in charge", "kuntur", "revoke", strings.TrimSpace(p.Run("condor_status", "-collector", "-af", "Machine")))
	refuses(t, personalPool(t, settings), "etcd has a pool under /kuntur already", "kuntur", "up")
	p.Kill(layout.Manager)
	p.Write("true.sub", "executable = /bin/true\nqueue\n")
	p.Run("kuntur", "run", "true.sub")
}

// Each candidate has a member of etcd beside it, as a small site would, so the leader takes etcd's own leader with it.
func TestTheLeaderFailsTogetherWithEtcdsOwn(t *testing.T) {
	if !timed() {
		t.Skip("this is about time, and runs under KUNTUR_TEST_TIMED=1")
	}
	l := newFailoverLab(t)
	access, worker := l.accessPoint("access", public), l.worker("worker", public)
	hosts := []*machine{l.manager, l.newMachine("second", public), l.newMachine("third", public)}
	var peers, endpoints []string
	for _, m := range hosts {
		peers, endpoints = append(peers, m.name+"=http://"+m.address+":2380"), append(endpoints, "http://"+m.address+":2379")
	}
	var starting sync.WaitGroup
	for i, m := range hosts {
		peer, election := "http://"+m.address+":2380", "1000" // etcd's default
		if i == 0 {
			election = "500" // so that it wins
		}
		starting.Go(func() {
			testpool.StartEtcdWith(t, endpoints[i], func(argv ...string) *exec.Cmd { return m.command(0, l.Dir, argv...) },
				"--name", m.name, "--listen-peer-urls", peer, "--initial-advertise-peer-urls", peer, "--initial-cluster", strings.Join(peers, ","),
				"--heartbeat-interval", "100", "--election-timeout", election)
		})
	}
	starting.Wait()
	l.manager.restartWith("ETCD_ENDPOINTS = " + strings.Join(endpoints, ", ") + "\n")
	c := &council{lab: l, second: hosts[1]}
	c.second.argv = []string{"kuntur", "join", l.manager.sh("kuntur invite --role manager"), "--dir", c.second.dir}
	c.second.start()
	c.awaitStandby(c.second)
	c.awaitKnown(access, worker)

	began := time.Now()
	l.manager.cut(everyone, silently)
	access.submit("new", "true", "queue")
	access.awaitStarts(1)
	checkPrompt(t, began, 14*time.Second) // etcd's new leader starts every lease afresh
}

func TestAManagerSignsInToEtcd(t *testing.T) {
	t.Parallel()
	testpool.Need(t, "etcdctl")
	program, _ := exec.LookPath("etcdctl")                // it is there
	server := testpool.StartEtcd(t, "--bcrypt-cost", "4") // etcd serves nobody while it hashes a new password
	p := personalPool(t, "ETCD_ENDPOINTS = "+server.URL+"\nETCD_LEASE_TIME = 3\ninclude ifexist : $(CONFIG_ROOT)/login\n")
	etcdctl := func(commands ...string) {
		for _, command := range commands {
			if said, err := p.Shell(program + " --endpoints " + server.URL + " " + command).CombinedOutput(); err != nil {
				t.Fatalf("etcdctl %s: %v\n%s", command, err, said)
			}
		}
	}
	etcdctl("user add root:unused", "user grant-role root root", "user add pool:sésame", "role add pool",
		"role grant-permission pool --prefix readwrite /kuntur/", "user grant-role pool pool", "auth enable")
	refuses(t, p, "set ETCD_USER and ETCD_PASSWORD_FILE", "kuntur", "up")
	p.Write("login", "ETCD_USER = pool\nETCD_PASSWORD_FILE = $(CONFIG_ROOT)/password\n")
	refuses(t, p, "login:2: ETCD_PASSWORD_FILE cannot be read", "kuntur", "up")
	p.Write("password", "barley\n")
	refuses(t, p, "invalid user ID or password", "kuntur", "up")
	p.Write("password", "\ufeffsésame\r\n")
	p.Run("kuntur", "up")
	p.Run("kuntur", "run", "--", "true")

	// A new password ends every token, and the manager signs in again without losing the lead.
	epoch := p.Run("condor_status", "-collector", "-af", "LeaderEpoch")
	p.Write("password", "open\n")
	etcdctl("--user root:unused user passwd pool --interactive=false <password")
	p.Run("kuntur", "invite")
	if now := p.Run("condor_status", "-collector", "-af", "LeaderEpoch"); now != epoch {
		t.Errorf("the epoch has gone from %q to %q", epoch, now)
	}
}
