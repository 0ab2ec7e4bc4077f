package shared

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/kuntur-htc/kuntur/internal/testpool"
)

// reconfigure adds lines to the configuration, and has the daemons read it.
func reconfigure(t *testing.T, root *testpool.Pool, lines ...string) {
	t.Helper()
	root.Write("more", strings.Join(lines, "\n")+"\n")
	sh(t, root, "cat more >>condor_config && condor_reconfig")
}

// levels returns who the schedd takes a user for, and the users' levels that it grants. The manager must agree.
func levels(t *testing.T, p *testpool.Pool, flags string) string {
	t.Helper()
	const ask = `condor_ping %s -type %s -table READ WRITE ADMINISTRATOR | awk 'NR == 2 { print $2, $6 } $5 == "ALLOW" { print $1 }' | xargs`
	answer := sh(t, p, fmt.Sprintf(ask, flags, "SCHEDD"))
	equal(t, "the manager's answer", sh(t, p, fmt.Sprintf(ask, flags, "COLLECTOR")), answer)
	return answer
}

func TestAllowAndDeny(t *testing.T) {
	isolated(t, func(t *testing.T) {
		root := testpool.NewShared(t, noStartd)
		alice, bob, carol := root.As("alice"), root.As("bob"), root.As("carol")
		equal(t, "by default", levels(t, bob, ""), "FS bob@pool.test READ WRITE")

		reconfigure(t, root, "ALLOW_WRITE = alice@pool.test", "ALLOW_ADMINISTRATOR = c*@*.TEST")
		equal(t, "alice", levels(t, alice, ""), "FS alice@pool.test READ WRITE")
		equal(t, "bob", levels(t, bob, ""), "FS bob@pool.test READ")
		equal(t, "carol", levels(t, carol, ""), "FS carol@pool.test READ WRITE ADMINISTRATOR")
		sh(t, alice, submitHeld)
		sh(t, bob, "condor_q -allusers && condor_status")
		sh(t, carol, "condor_token_create -identity alice && kuntur invite --role access")
		for _, script := range []string{submitHeld, "kuntur invite", "condor_token_create"} {
			refused(t, bob, script, "ALLOW_WRITE does not cover bob@pool.test")
		}

		reconfigure(t, root, "DENY_WRITE = alice@*", "DENY_READ = bob@pool.test/127.0.0.0/8, carol@pool.test/10.*")
		refused(t, alice, "condor_rm 1", "DENY_WRITE covers alice@pool.test")
		for _, script := range []string{"condor_q", "condor_history", "condor_status"} {
			refused(t, bob, script, "DENY_READ covers bob@pool.test")
			sh(t, carol, script)
		}

		reconfigure(t, root, "DENY_READ = *")
		equal(t, "root, who cannot be locked out", sh(t, root, "condor_q -allusers -af Owner JobStatus"), "alice 5")
	})
}

func TestADeniedMachineLeavesAtOnce(t *testing.T) {
	isolated(t, func(t *testing.T) {
		root := testpool.NewShared(t, noStartd)
		token, alice := sh(t, root, "kuntur invite --uses 2"), root.As("alice")
		root.Join(token, "w1")
		root.Join(token, "w2")
		await := func(machines string) {
			testpool.Await(t, "the pool to be "+machines, func() bool { return sh(t, root, "condor_status -af Machine | sort -u | xargs") == machines })
		}
		equal(t, "before", said(t, alice, "w1", "echo ran"), "ran")
		// If it stayed, it would be given jobs and refused their files, and they would wait for ever.
		reconfigure(t, root, "DENY_DAEMON = condor@w1")
		await("w2")
		reconfigure(t, root, "DENY_DAEMON =")
		await("w1 w2")
		equal(t, "after", said(t, alice, "w1", "echo ran"), "ran")
	})
}

// afar returns a user who has no configuration of the pool's, and so reaches it by its port.
func afar(root *testpool.Pool, name string) *testpool.Pool {
	return root.As(name).With("CONDOR_CONFIG=ONLY_ENV")
}

const byPort = "-pool 127.0.0.1"

// holding returns bob, far away and with one token, which root makes with these flags.
func holding(t *testing.T, root *testpool.Pool, flags string) *testpool.Pool {
	t.Helper()
	user := afar(root, "bob")
	sh(t, user, "mkdir -p .condor/tokens.d")
	user.Write(".condor/tokens.d/pool", sh(t, root, "condor_token_create "+flags)+"\n")
	return user
}

func TestTokens(t *testing.T) {
	isolated(t, func(t *testing.T) {
		root := testpool.NewShared(t)
		refused(t, afar(root, "bob"), "condor_q "+byPort, "no token or certificate")

		// The token says who the caller is, whatever account holds it.
		bob := holding(t, root, "-identity alice")
		equal(t, "a whole token", levels(t, bob, byPort), "IDTOKENS alice@pool.test READ WRITE")
		bob.Write("job.sub", shellJob(head, "id -un")+"should_transfer_files = yes\nskip_filechecks = true\ninitialdir = ../alice\noutput = out\nqueue\n")
		sh(t, bob, "condor_submit "+byPort+" -name "+head+" job.sub")
		equal(t, "held", settle(t, root, "1"), "")
		equal(t, "its job", describe(root.As("alice").Dir+"/out"), "4201 -rw-r--r-- alice\n")
		equal(t, "the machines", sh(t, bob, "condor_status "+byPort+" -af Machine | sort -u"), head)
		refused(t, bob, "condor_q "+byPort+" -name other", `no schedd named "other"`)
		refused(t, bob, "condor_token_create "+byPort, "only on the manager's machine")

		sh(t, root.As("alice"), submitHeld)
		bob = holding(t, root, "-identity alice -authz READ")
		equal(t, "a token for reading", levels(t, bob, byPort), "IDTOKENS alice@pool.test READ")
		equal(t, "her jobs", sh(t, bob, "condor_q "+byPort+" -name "+head+" 2 -af Owner"), "alice")
		refused(t, bob, "condor_rm "+byPort+" 2", "limited to READ")
		refused(t, bob, submitHeld+" "+byPort, "limited to READ")

		bob = holding(t, root, "-identity alice -authz ADMINISTRATOR")
		equal(t, "a token adds no right", levels(t, bob, byPort), "IDTOKENS alice@pool.test READ WRITE")
		bob = holding(t, root, "-identity root -authz WRITE")
		refused(t, bob, "condor_token_create "+byPort+" -identity root", "permission denied")
		refused(t, bob, submitHeld+" "+byPort, "system account")

		bob = holding(t, root, "-identity alice@elsewhere.test")
		refused(t, bob, submitHeld+" "+byPort, "not a user of this access point")
		refused(t, bob, "condor_rm "+byPort+" 2.0", "ermission denied")
		bob = holding(t, root, "-identity 4201")
		refused(t, bob, submitHeld+" "+byPort, "no account")
		equal(t, "the queue", sh(t, root, "condor_q -allusers -af:j JobStatus"), "2.0 5")

		sh(t, root.As("carol"), "condor_token_create -token own -lifetime 600")
		equal(t, "a user's own token", levels(t, afar(root, "carol"), byPort), "IDTOKENS carol@pool.test READ WRITE")
		bob = holding(t, root, "-identity bob -lifetime 1")
		testpool.Await(t, "the token to expire", func() bool { return bob.Shell("condor_q "+byPort).Run() != nil })
		refused(t, bob, "condor_q "+byPort, "the token has expired")
	})
}

func TestNoSettingAcceptsAClaim(t *testing.T) {
	isolated(t, func(t *testing.T) {
		lax := []string{"SEC_DEFAULT_AUTHENTICATION = OPTIONAL", "SEC_CLAIMTOBE_USER = alice", "QUEUE_ALL_USERS_TRUSTED = true", "ALLOW_WRITE = *"}
		for _, context := range []string{"DEFAULT", "CLIENT", "READ", "WRITE"} {
			lax = append(lax, "SEC_"+context+"_AUTHENTICATION_METHODS = CLAIMTOBE, ANONYMOUS")
		}
		root := testpool.NewShared(t, append(lax, noStartd, scheddPort)...)
		sh(t, root.As("alice"), submitHeld)
		bob := root.As("bob")
		equal(t, "on the machine", levels(t, bob, ""), "FS bob@pool.test READ WRITE")
		refused(t, bob, "condor_rm 1.0", "ermission denied")
		refused(t, bob, "condor_rm "+byPort+" 1.0", "ermission denied")
		refused(t, bob.With("_CONDOR_DAEMON_LIST=MASTER"), "condor_rm "+byPort+" 1.0", "no token or certificate")
		getsNothing(t, credential{pin: authorityOf(t, root).pin()})
		equal(t, "her job", sh(t, root, "condor_q -allusers -af JobStatus"), "5")
	})
}

// A signer is a site's own authority for users' certificates.
type signer struct {
	certificate *x509.Certificate
	key         *ecdsa.PrivateKey
}

// issue returns a certificate, and it and its key as PEM. With no parent it is an authority's.
func issue(t *testing.T, parent *signer, name string, lifetime time.Duration) (*signer, string, string) {
	t.Helper()
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	check(t, err)
	template := &x509.Certificate{
		Subject: pkix.Name{Organization: []string{"Lab"}, CommonName: name}, NotBefore: time.Now().Add(-time.Hour), NotAfter: time.Now().Add(lifetime),
		IsCA: parent == nil, BasicConstraintsValid: true,
	}
	if parent == nil {
		parent = &signer{template, key}
	}
	der, err := x509.CreateCertificate(rand.Reader, template, parent.certificate, key.Public(), parent.key)
	check(t, err)
	certificate, err := x509.ParseCertificate(der)
	check(t, err)
	secret, err := x509.MarshalPKCS8PrivateKey(key)
	check(t, err)
	encode := func(kind string, der []byte) string {
		return string(pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der}))
	}
	return &signer{certificate, key}, encode("CERTIFICATE", der), encode("PRIVATE KEY", secret)
}

func TestCertificatesAndTheirMapFile(t *testing.T) {
	isolated(t, func(t *testing.T) {
		root := testpool.NewShared(t, noStartd)
		site, sitePEM, _ := issue(t, nil, "Site", time.Hour)
		showing := func(by *signer, name string, lifetime time.Duration) *testpool.Pool {
			_, certificate, key := issue(t, by, name, lifetime)
			user, file := afar(root, "carol"), rand.Text()+".pem"
			user.Write(file, certificate+key)
			return user.With("_CONDOR_AUTH_SSL_CLIENT_CERTFILE="+file, "_CONDOR_AUTH_SSL_CLIENT_CAFILE="+root.Config().Get("RUN")+"/authority.pem")
		}
		const ping = "condor_ping " + byPort
		ada, ben := showing(site, "Ada Á", time.Hour), showing(site, "Ben", time.Hour)
		refused(t, ada, ping, "AUTH_SSL_SERVER_CAFILE is not set")

		root.Write("site.pem", sitePEM)
		root.Write("map", "\uFEFF# as an editor saved it\r\nSSL \"/O=Lab/CN=Ada Á\" alice\r\n")
		reconfigure(t, root, "AUTH_SSL_SERVER_CAFILE = $(LOCAL_DIR)/site.pem", "CERTIFICATE_MAPFILE = $(LOCAL_DIR)/map")
		equal(t, "a mapped subject", levels(t, ada, byPort), "SSL alice@pool.test READ WRITE")
		sh(t, ada, submitHeld+" "+byPort)
		equal(t, "its job", sh(t, root, "condor_q -allusers -af Owner"), "alice")
		refused(t, ben, ping, `no line for "/O=Lab/CN=Ben"`)
		other, _, _ := issue(t, nil, "Site", time.Hour)
		refused(t, showing(other, "Ada Á", time.Hour), ping, "not trusted")
		refused(t, showing(site, "Ada Á", -time.Minute), ping, "expired")

		root.Write("map", "SSL /CN=Ben$/ bob\nSSL /(/ alice\n")
		refused(t, root, "condor_reconfig", "map:2")
		hangUp := "kill -HUP $(pgrep -x condor_master)"
		sh(t, root, hangUp)
		testpool.Await(t, "the second refusal", func() bool { return sh(t, root, "grep -c 'the old one stays' log/MasterLog") == "2" })
		equal(t, "after a broken file", levels(t, ada, byPort), "SSL alice@pool.test READ WRITE")
		refused(t, ben, ping, "no line for")

		root.Write("map", "SSL /CN=Ben$/ bob\n")
		sh(t, root, hangUp)
		testpool.Await(t, "both daemons to read the new file", func() bool { return ben.Shell(ping).Run() == nil })
		equal(t, "after SIGHUP", levels(t, ben, byPort), "SSL bob@pool.test READ WRITE")
		refused(t, ada, ping, "no line for")
	})
}
