package urls

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/kuntur-htc/kuntur/classad"
	"github.com/kuntur-htc/kuntur/internal/job"
	"github.com/kuntur-htc/kuntur/internal/wire"
)

// The files of one call of a plug-in. They are at the top of the sandbox, and only for that long.
const (
	RequestsName = ".plugin.in"
	ResultsName  = ".plugin.out"
	StdoutName   = ".plugin.stdout"
	StderrName   = ".plugin.stderr"
)

const (
	// reservedForResults is written beforehand, so that a plug-in that has filled the disk can say so.
	reservedForResults = 20 << 10
	maxResults         = 16 << 20
	maxPrinted         = 64 << 10
	maxComplaint       = 1000
)

func tidy(scratch string) {
	for _, name := range []string{RequestsName, ResultsName, StdoutName, StderrName} {
		_ = os.RemoveAll(filepath.Join(scratch, name)) // whatever resists goes with the sandbox
	}
}

func brief(task *wire.URLTask) error {
	tidy(task.Scratch)
	if task.Program != "" {
		if err := os.Chmod(task.Program, 0o755); err != nil {
			return err
		}
	}
	var requests []byte
	for _, file := range task.Files {
		requests = fmt.Appendf(requests, "[ Url = %v; LocalFileName = %v ]\n",
			classad.String(string(Address(file))), classad.String(Local(task.Scratch, file)))
	}
	return cmp.Or(
		os.WriteFile(filepath.Join(task.Scratch, RequestsName), requests, 0o600),
		os.WriteFile(filepath.Join(task.Scratch, ResultsName), bytes.Repeat([]byte{' '}, reservedForResults), 0o600))
}

// ending returns the last bytes of a file that a plug-in may have written.
func ending(scratch, name string, limit int64) string {
	file, info, err := open(filepath.Join(scratch, name))
	if err != nil {
		return ""
	}
	defer file.Close()
	text, _ := io.ReadAll(io.NewSectionReader(file, max(info.Size()-limit, 0), limit))
	return string(text)
}

func debrief(task *wire.URLTask, reply *wire.URLReply) error {
	defer tidy(task.Scratch)
	reply.Printed = ending(task.Scratch, StdoutName, maxPrinted)
	complaint := strings.TrimSpace(ending(task.Scratch, StderrName, maxPrinted))
	complaint = complaint[strings.LastIndexByte(complaint, '\n')+1:]
	if !task.Multiple {
		// The older kind may print one result.
		result := job.Of(firstAd(reply.Printed))
		reply.Bytes, complaint = result.Int("TransferTotalBytes"), cmp.Or(result.Text("TransferError"), complaint)
	}
	if reply.Complaint = presentable(complaint, task.Files); !task.Multiple {
		return nil
	}
	return judge(task, ending(task.Scratch, ResultsName, maxResults), reply)
}

func firstAd(text string) *classad.Ad {
	for ad := range classad.Read(strings.NewReader(text), classad.Auto) {
		return ad
	}
	return nil
}

// judge returns an error unless the results say that every file was transferred.
func judge(task *wire.URLTask, results string, reply *wire.URLReply) error {
	done, successes := map[job.URL]bool{}, 0
	for ad, err := range classad.Read(strings.NewReader(strings.Trim(results, " \x00")), classad.New) {
		if err != nil {
			return Failed(task.Files[0], task.Upload, errors.New("the plug-in's results are not ClassAds"))
		}
		result := job.Of(ad)
		address := job.URL(result.Text("TransferUrl"))
		if reply.Bytes += max(result.Int("TransferTotalBytes"), 0); result.Bool("TransferSuccess", false) {
			done[address], successes = true, successes+1
			continue
		}
		at := slices.IndexFunc(task.Files, func(file *wire.URLFile) bool { return Address(file) == address })
		if at < 0 {
			at = min(successes, len(task.Files)-1)
		}
		reply.Admitted = true
		return Failed(task.Files[at], task.Upload, errors.New(cmp.Or(presentable(result.Text("TransferError"), task.Files), "the plug-in gave no cause")))
	}
	if successes >= len(task.Files) { // a plug-in may name a URL in its own way
		return nil
	}
	at := slices.IndexFunc(task.Files, func(file *wire.URLFile) bool { return !done[Address(file)] })
	return Failed(task.Files[max(at, 0)], task.Upload, errors.New("the plug-in left no result for it"))
}

// presentable makes a plug-in's words fit for a hold reason: one short line with none of the files' secrets.
func presentable(words string, files []*wire.URLFile) string {
	const shortestSecret = 4 // anything shorter would be found in ordinary words
	for _, file := range files {
		address := Address(file)
		words = strings.ReplaceAll(words, string(address), address.String())
		if parsed, err := url.Parse(string(address)); err == nil {
			password, _ := parsed.User.Password()
			query := parsed.Query()
			for _, secret := range []string{parsed.RawQuery, password, query.Get("X-Amz-Signature"), query.Get("X-Amz-Security-Token")} {
				if len(secret) >= shortestSecret {
					words = strings.ReplaceAll(words, secret, "...")
				}
			}
		}
	}
	words = strings.Join(strings.Fields(job.HideSecrets(words)), " ")
	return strings.ToValidUTF8(words[:min(len(words), maxComplaint)], "")
}

// A Description is what a plug-in says of itself when it is run with -classad.
type Description struct {
	Methods  []string // in lower case
	Multiple bool     // it takes a list of files, and not one in each call
	// Attributes holds those that it wants in the machine's ad.
	Attributes *classad.Ad
}

// Describe reads what a plug-in printed.
func Describe(printed string) (Description, error) {
	ad := firstAd(printed)
	has := job.Of(ad)
	list := func(name string) []string { return strings.Fields(strings.ReplaceAll(has.Text(name), ",", " ")) }
	d := Description{Multiple: has.Bool("MultipleFileSupport", false), Attributes: classad.NewAd()}
	for _, method := range list("SupportedMethods") {
		d.Methods = append(d.Methods, strings.ToLower(method))
	}
	if d.Methods == nil {
		return d, errors.New("it did not print a ClassAd with SupportedMethods")
	}
	for _, name := range list("StartdAttrs") {
		if expr := ad.Get(name); expr != nil && job.IsName(name) {
			d.Attributes.Set(name, expr)
		}
	}
	return d, nil
}
