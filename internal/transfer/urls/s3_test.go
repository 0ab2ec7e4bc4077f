package urls

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/kuntur-htc/kuntur/internal/job"
	"github.com/kuntur-htc/kuntur/internal/wire"
)

func TestWhereAnObjectIs(t *testing.T) {
	for _, c := range [][3]string{
		{"s3://bucket/a/b", "", "{bucket.s3.amazonaws.com /a/b us-east-1}"},
		{"s3://bucket/a", "eu-west-1", "{bucket.s3.eu-west-1.amazonaws.com /a eu-west-1}"},
		{"s3://my-own-bucket.s3.amazonaws.com/a", "", "{my-own-bucket.s3.amazonaws.com /a us-east-1}"},
		{"s3://bucket.s3.eu-west-2.amazonaws.com/a", "other", "{bucket.s3.eu-west-2.amazonaws.com /a eu-west-2}"},
		{"s3://s3-eu-west-2.amazonaws.com/bucket/a", "", "{s3-eu-west-2.amazonaws.com /bucket/a eu-west-2}"},
		{"s3://store:9000/bucket/a", "lab", "{store:9000 /bucket/a lab}"},
		{"gs://my.bucket/a", "", "{storage.googleapis.com /my.bucket/a us-east-1}"},
		{"s3://bucket", "", "{  }"},
		{"s3://bucket/dir/", "", "{  }"},
	} {
		if got, err := locate(job.URL(c[0]), c[1]); fmt.Sprint(got) != c[2] || (err != nil) != (got == object{}) {
			t.Errorf("%s in %q: got %v and %v", c[0], c[1], got, err)
		}
	}
}

// The keys, the time and the signature are those of the example in Amazon's guide to query authentication.
func TestSigning(t *testing.T) {
	dir := t.TempDir()
	task := &wire.URLTask{Files: []*wire.URLFile{{Url: "s3://examplebucket/test.txt"}}, Keys: &wire.BucketKeys{
		IdFile:     write(t, dir, "id", "\ufeffAKIAIOSFODNN7EXAMPLE\r\n"),
		SecretFile: write(t, dir, "secret", "wJalrXUtnFEMI/K7MDENG/bPxRfiCYEXAMPLEKEY\n\n"),
	}}
	const want = "X-Amz-Signature=aeeed9bbccd4d02ee5c0109b86d86835f995330da4c265957d157751f604d404"
	if err := sign(task, time.Date(2013, 5, 24, 0, 0, 0, 0, time.UTC)); err != nil || !strings.Contains(task.Files[0].Signed, want) {
		t.Errorf("got %s and %v", task.Files[0].Signed, err)
	}
	task.Keys.TokenFile = write(t, dir, "token", "a/b")
	if err := sign(task, time.Now()); err != nil || !strings.Contains(task.Files[0].Signed, "X-Amz-Security-Token=a%2Fb") {
		t.Errorf("got %s and %v", task.Files[0].Signed, err)
	}
	write(t, dir, "secret", "[default]\nkey = hush\n")
	if err := fmt.Sprint(sign(task, time.Now())); !strings.Contains(err, "the key and nothing else") || strings.Contains(err, "hush") {
		t.Errorf("got %s", err)
	}
}
