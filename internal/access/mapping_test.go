package access

import (
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/asn1"
	"strings"
	"testing"
)

const mapFile = `# first come, first served
GSI "/CN=Ada" root
SSL "/O=Lab/CN=Ada \"A\" L" ada@lab
ssl  /O=Lab/CN=ben	"ben"
SSL "/O=Lab/CN=*.x" star
SSL /^\/O=Lab\/CN=([a-z]+) ([a-z]+)$/i \2.\1
SSL "^/O=Old/CN=(.*)$" \1@old
SSL "/O=Lab/CN=Zed Zed" late
`

func TestMapping(t *testing.T) {
	m, err := parseMapping("map", strings.ReplaceAll(mapFile, "\n", "\r\n"))
	if err != nil {
		t.Fatal(err)
	}
	for subject, want := range map[string]string{
		`/O=Lab/CN=Ada "A" L`: "ada@lab", "/O=Lab/CN=ben": "ben", "/O=Lab/CN=*.x": "star", "/O=Lab/CN=Zed Zed": "Zed.Zed",
		"/O=Old/CN=x": "x@old", `/O=Old/CN=\0`: `\0@old`,
		"/CN=Ada": "", "/O=Lab/CN=benny": "", "/O=Lab/CN=Ben": "", "/O=Lab/CN=a.x": "", "/O=Lab/CN=a b\nc": "", "": "",
	} {
		if got, ok := m.user(subject); got != want || ok != (want != "") {
			t.Errorf("%q maps to %q, not %q", subject, got, want)
		}
	}
}

func TestEveryMistakeInAMapFileIsGivenByLine(t *testing.T) {
	_, err := parseMapping("map", "SSL alice\n\nSSL \"/CN=a b alice\nSSL /(/ bob\nSSL /CN=fine fine\n")
	for line, want := range map[string]bool{"map:1": true, "map:2": false, "map:3": true, "map:4": true, "map:5": false} {
		if err == nil || strings.Contains(err.Error(), line) != want {
			t.Errorf("%s, in %v", line, err)
		}
	}
}

func TestASubjectCannotPassForAnother(t *testing.T) {
	for want, name := range map[string]pkix.Name{
		"/O=Lab/CN=Ada":     {Organization: []string{"Lab"}, CommonName: "Ada"},
		`/O=Lab\/CN=Ada`:    {Organization: []string{"Lab/CN=Ada"}},
		`/O=Lab\\/CN=Ada`:   {Organization: []string{`Lab\`}, CommonName: "Ada"},
		"/CN=Zoë/1.2.3.4=x": {CommonName: "Zoë", ExtraNames: []pkix.AttributeTypeAndValue{{Type: asn1.ObjectIdentifier{1, 2, 3, 4}, Value: "x"}}},
	} {
		raw, err := asn1.Marshal(name.ToRDNSequence())
		if got, failed := subjectOf(&x509.Certificate{RawSubject: raw}); err != nil || failed != nil || got != want {
			t.Errorf("got %s, want %s (%v, %v)", got, want, err, failed)
		}
	}
}

func FuzzMapping(f *testing.F) {
	f.Add(mapFile, "/O=Lab/CN=a b")
	f.Add("SSL /(a)|(b)/ \\2\\9\nSSL \"", "a")
	f.Fuzz(func(t *testing.T, text, subject string) {
		m, err := parseMapping("map", text)
		if err != nil {
			if !strings.Contains(err.Error(), "map:") {
				t.Errorf("no line in %v", err)
			}
			return
		}
		// What a line maps, no later line changes.
		longer, err := parseMapping("map", text+"\nSSL /^/ last\n")
		want, ok := m.user(subject)
		if !ok {
			want = "last"
		}
		if got, _ := longer.user(subject); err != nil || got != want {
			t.Errorf("with a last line for everyone, %q maps to %q and not %q (%v)", subject, got, want, err)
		}
	})
}
