package submit

import (
	"crypto/x509"
	"encoding/pem"
	"errors"
	"os"
	"strconv"
	"strings"
	"time"
)

func (b *builder) credentials() {
	b.proxy()
	b.token()
	b.oauthServices()
}

func (b *builder) proxy() {
	s, wanted := b.get("x509userproxy"), b.get("use_x509userproxy")
	if !b.boolean(wanted, false) && !s.given() {
		return
	}
	named, _ := b.host.lookupEnv("X509_USER_PROXY")
	s = s.or(wanted.withText(named)).or(wanted.withText("/tmp/x509up_u" + strconv.Itoa(os.Getuid())))
	file := b.inJobDir(s.text)
	b.set("x509userproxy", text(file))
	if !b.options.DryRun {
		return // the command is refused, which says enough
	}
	expiry, err := proxyExpiry(b.host.Files, file)
	if err != nil {
		b.fail(s, "cannot read the proxy "+file+": "+reason(err), "")
	} else if !expiry.After(b.host.Now) {
		b.fail(s, "the proxy "+file+" has expired", "make a new one")
	}
	b.set("x509UserProxyExpiration", number(expiry.Unix()))
}

func proxyExpiry(files FileSystem, name string) (time.Time, error) {
	contents, err := readStart(files, name, mebibyte)
	if err != nil {
		return time.Time{}, err
	}
	block, _ := pem.Decode(contents)
	if block == nil {
		return time.Time{}, errors.New("it holds no certificate")
	}
	certificate, err := x509.ParseCertificate(block.Bytes)
	if err != nil {
		return time.Time{}, err
	}
	return certificate.NotAfter, nil
}

func (b *builder) token() {
	s, wanted := b.get("scitokens_file"), b.get("use_scitokens")
	automatic := strings.EqualFold(wanted.text, "auto")
	if !automatic && !b.boolean(wanted, s.given()) {
		return
	}
	named, _ := b.host.lookupEnv("BEARER_TOKEN_FILE")
	if s = s.or(wanted.withText(named)); s.given() {
		b.set("ScitokensFile", text(b.inJobDir(s.text)))
	} else if !automatic {
		b.fail(wanted, "nothing names the token's file", "set scitokens_file, or BEARER_TOKEN_FILE in the environment")
	}
}

// oauthServices lists the credentials that the job needs, as SERVICE or SERVICE*HANDLE.
func (b *builder) oauthServices() {
	var needed []string
	for _, service := range splitList(b.get("use_oauth_services").text) {
		before := len(needed)
		for _, aspect := range []string{"_oauth_permissions", "_oauth_resource"} {
			for _, s := range b.family("*" + aspect + "*") {
				if handle, ok := cutPrefixFold(s.name, service+aspect); ok {
					needed = append(needed, service+strings.Replace(handle, "_", "*", 1))
				}
			}
		}
		if len(needed) == before {
			needed = append(needed, service)
		}
	}
	b.set("OAuthServicesNeeded", optional(strings.Join(sortedSet(needed), ",")))
}
