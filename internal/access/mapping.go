package access

import (
	"cmp"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/asn1"
	"fmt"
	"regexp"
	"strings"

	"github.com/kuntur-htc/kuntur/internal/lang/source"
)

// A mapping is the SSL lines of a CERTIFICATE_MAPFILE: `SSL "subject" user`, or `SSL /pattern/ user`
// where the user may mention the pattern's groups as \1 to \9. The first line that fits wins.
type mapping []mapLine

type mapLine struct {
	literal string
	pattern *regexp.Regexp
	user    string
}

func parseMapping(file, text string) (lines mapping, _ error) {
	var problems source.Problems
	syntax := regexp.MustCompile(`^(\S+)\s+(?:"((?:[^"\\]|\\.)*)"|/((?:[^/\\]|\\.)*)/(i?)|(\S+))\s+"?([^\s"]+)"?$`)
	pos := source.Pos{File: file}
	for line := range strings.Lines(text) {
		pos.Line++
		if line = strings.TrimSpace(line); line == "" || line[0] == '#' {
			continue
		}
		fields := syntax.FindStringSubmatch(line)
		if fields == nil {
			problems.Add(pos, "this line does not have three fields", `write it like: SSL "/O=Lab/CN=Some Name" name@lab.example`)
			continue
		}
		if !strings.EqualFold(fields[1], "SSL") {
			continue // no other method has names to map
		}
		parsed := mapLine{literal: strings.ReplaceAll(fields[2], `\"`, `"`) + fields[5], user: fields[6]}
		pattern := fields[3]
		if strings.HasPrefix(parsed.literal, "^") || strings.Contains(parsed.literal, ".*") { // as older files have it
			pattern = parsed.literal
		}
		if pattern != "" {
			var err error
			if parsed.pattern, err = regexp.Compile("(?" + fields[4] + "s)" + pattern); err != nil {
				problems.Add(pos, err.Error(), "")
			}
		}
		lines = append(lines, parsed)
	}
	return lines, problems.Err()
}

func (m mapping) user(subject string) (string, bool) {
	for _, line := range m {
		if line.pattern == nil {
			if line.literal == subject {
				return line.user, true
			}
		} else if groups := line.pattern.FindStringSubmatch(subject); groups != nil {
			var pairs []string
			for i, group := range groups[:min(len(groups), 10)] {
				pairs = append(pairs, fmt.Sprintf(`\%d`, i), group)
			}
			return strings.NewReplacer(pairs...).Replace(line.user), true
		}
	}
	return "", false
}

// subjectOf returns a certificate's subject as OpenSSL and map files write it: /O=Lab/CN=Name.
func subjectOf(certificate *x509.Certificate) (string, error) {
	short := map[string]string{
		"2.5.4.3": "CN", "2.5.4.5": "serialNumber", "2.5.4.6": "C", "2.5.4.7": "L", "2.5.4.8": "ST", "2.5.4.9": "street",
		"2.5.4.10": "O", "2.5.4.11": "OU", "0.9.2342.19200300.100.1.1": "UID", "0.9.2342.19200300.100.1.25": "DC",
		"1.2.840.113549.1.9.1": "emailAddress",
	}
	var sequence pkix.RDNSequence
	if _, err := asn1.Unmarshal(certificate.RawSubject, &sequence); err != nil {
		return "", fmt.Errorf("the certificate's subject cannot be read: %w", err)
	}
	var subject strings.Builder
	for _, set := range sequence {
		for _, part := range set {
			// A slash in a value is escaped, or it could pass for the start of another part.
			value := strings.NewReplacer(`\`, `\\`, "/", `\/`).Replace(fmt.Sprint(part.Value))
			fmt.Fprintf(&subject, "/%s=%s", cmp.Or(short[part.Type.String()], part.Type.String()), value)
		}
	}
	return subject.String(), nil
}
