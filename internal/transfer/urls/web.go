package urls

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"net/http"
	"net/url"
	"os"
	"strconv"
	"strings"
	"syscall"
	"time"
	"unicode"

	"github.com/kuntur-htc/kuntur/internal/flow"
	"github.com/kuntur-htc/kuntur/internal/job"
	"github.com/kuntur-htc/kuntur/internal/wire"
)

const (
	longestPause = time.Minute
	// askFirstFrom is the size from which an upload asks for leave, so that a refusal is heard as one.
	askFirstFrom = 1 << 20
)

type web struct {
	client  *http.Client
	timeout time.Duration
	pause   time.Duration // before the first retry
	retries int
}

func newWeb(task *wire.URLTask) (*web, error) {
	client, err := newClient(task.Env, task.Scratch)
	return &web{client, time.Duration(task.TimeoutSeconds) * time.Second, time.Second, int(task.Retries)}, err
}

func (w *web) downloadAll(ctx context.Context, task *wire.URLTask) (bytes int64, _ error) {
	for _, file := range task.Files {
		size, err := w.download(ctx, Address(file), Local(task.Scratch, file))
		if bytes += size; err != nil {
			return bytes, Failed(file, false, err)
		}
	}
	return bytes, nil
}

// uploadAll goes on after a failure, but not with a server that has used up its tries.
func (w *web) uploadAll(ctx context.Context, task *wire.URLTask) (bytes int64, first error) {
	down := map[string]bool{}
	for _, file := range task.Files {
		server, _, _ := strings.Cut(Address(file).Rest(), "/")
		if down[server] {
			continue
		}
		size, err := w.upload(ctx, Address(file), Local(task.Scratch, file))
		bytes, first, down[server] = bytes+size, cmp.Or(first, Failed(file, true, err)), err != nil && mayPass(err)
	}
	return bytes, first
}

// persist repeats a try that fails for a cause that may pass. A try calls alive whenever bytes move, or is cut off.
// One that reports that it has gained ground is not counted.
func (w *web) persist(ctx context.Context, try func(ctx context.Context, alive func()) (gained bool, _ error)) error {
	for tries, failures := 1, 0; ; tries++ {
		watched, cut := context.WithCancelCause(ctx)
		silence := time.AfterFunc(w.timeout, func() { cut(fmt.Errorf("the server was silent for %v: %w", w.timeout, syscall.ETIMEDOUT)) })
		gained, err := try(watched, func() { silence.Reset(w.timeout) })
		if silence.Stop(); err != nil {
			err = cmp.Or(context.Cause(watched), err)
		}
		if cut(nil); err == nil || !mayPass(err) {
			return err
		}
		if failures++; gained {
			failures = 1
		}
		refused, _ := errors.AsType[refusal](err)
		if failures > w.retries || !flow.Pause(ctx, min(max(w.pause<<min(failures-1, 10), refused.retryAfter), longestPause)) {
			if tries > 1 {
				err = fmt.Errorf("%w (tried %d times)", err, tries)
			}
			return err
		}
	}
}

// lasting marks a failure that another try would meet again.
type lasting struct{ error }

func (l lasting) Unwrap() error { return l.error }

func mayPass(err error) bool {
	if refused, ok := errors.AsType[refusal](err); ok {
		return refused.mayPass()
	}
	if lookup, ok := errors.AsType[*net.DNSError](err); ok {
		return !lookup.IsNotFound
	}
	return !errors.As(err, new(lasting)) && !errors.As(err, new(*fs.PathError)) && !errors.As(err, new(*tls.CertificateVerificationError)) &&
		!errors.Is(err, http.ErrSchemeMismatch) && !errors.Is(err, context.Canceled)
}

// A refusal is an answer other than the one wanted.
type refusal struct {
	status       int
	code, region string // from an S3 server
	retryAfter   time.Duration
}

func refusalIn(response *http.Response) refusal {
	seconds, _ := strconv.ParseInt(response.Header.Get("Retry-After"), 10, 32)
	r := refusal{status: response.StatusCode, retryAfter: time.Duration(seconds) * time.Second}
	// Only the code is taken from the body, whose other parts repeat the signature.
	start, _ := io.ReadAll(io.LimitReader(response.Body, 4096))
	_, code, _ := strings.Cut(string(start), "<Code>")
	if code, _, _ = strings.Cut(code, "</Code>"); isWord(code) {
		r.code = code
	}
	if region := response.Header.Get("X-Amz-Bucket-Region"); isWord(region) {
		r.region = region
	}
	return r
}

func isWord(text string) bool {
	return len(text) <= 64 && !strings.ContainsFunc(text, func(r rune) bool { return r != '-' && !unicode.IsLetter(r) && !unicode.IsDigit(r) })
}

func (r refusal) Error() string {
	text := strings.TrimSpace(fmt.Sprintf("the server answered %d %s", r.status, http.StatusText(r.status)))
	if r.code != "" {
		text += " (" + r.code + ")"
	}
	if r.region != "" && r.status <= http.StatusBadRequest {
		text += "; set aws_region = " + r.region
	}
	return text
}

func (r refusal) mayPass() bool {
	switch r.status {
	case http.StatusRequestTimeout, http.StatusTooManyRequests, http.StatusInternalServerError, http.StatusBadGateway,
		http.StatusServiceUnavailable, http.StatusGatewayTimeout:
		return true
	}
	return r.code == "RequestTimeout"
}

func newRequest(ctx context.Context, method string, address job.URL) (*http.Request, error) {
	request, err := http.NewRequestWithContext(ctx, method, string(address), nil)
	if err != nil || request.URL.Host == "" { // the parser's own words could quote a password
		return nil, lasting{fmt.Errorf("it is not a well-formed URL; percent-encode any odd characters: %w", syscall.EINVAL)}
	}
	request.Header.Set("User-Agent", "Kuntur")
	return request, nil
}

func (w *web) send(request *http.Request) (*http.Response, error) {
	response, err := w.client.Do(request)
	if failed, ok := errors.AsType[*url.Error](err); ok {
		if err = failed.Err; strings.Contains(err.Error(), "Location header") {
			err = lasting{errors.New("it was redirected to something that is not a URL")}
		}
	}
	return response, err
}

// A lively reader tells of each read.
type lively struct {
	io.Reader
	alive func()
}

func (l lively) Read(into []byte) (int, error) {
	defer l.alive()
	return l.Reader.Read(into)
}

// A partial is a download so far.
type partial struct {
	file        *os.File
	have, total int64  // total is negative if the server has not said
	version     string // by which the server can tell that the rest is of the same file, or ""
	furthest    int64
}

// download leaves either the whole file or none.
func (w *web) download(ctx context.Context, address job.URL, local string) (bytes int64, _ error) {
	_ = os.Remove(local) // of two inputs with one name, the later wins; if it cannot, creating says why
	file, err := os.OpenFile(local, os.O_WRONLY|os.O_CREATE|os.O_EXCL|os.O_APPEND, 0o644)
	if err != nil {
		return 0, err
	}
	p := &partial{file: file}
	err = w.persist(ctx, func(ctx context.Context, alive func()) (gained bool, _ error) {
		err := w.get(ctx, address, p, alive)
		gained, p.furthest = p.version != "" && p.have > p.furthest, max(p.furthest, p.have)
		return gained, err
	})
	if err = cmp.Or(err, file.Close()); err != nil {
		_ = os.Remove(local) // the sandbox is about to go too
	}
	return p.have, err
}

func (w *web) get(ctx context.Context, address job.URL, p *partial, alive func()) error {
	request, err := newRequest(ctx, http.MethodGet, address)
	if err != nil {
		return err
	}
	resuming := p.have > 0 && p.version != ""
	if resuming {
		request.Header.Set("Range", fmt.Sprintf("bytes=%d-", p.have))
		request.Header.Set("If-Range", p.version)
	}
	response, err := w.send(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	switch alive(); {
	case response.StatusCode == http.StatusOK:
		p.have, p.total, p.version = 0, response.ContentLength, versionOf(response.Header)
		err = os.Truncate(p.file.Name(), 0)
	case !resuming || response.StatusCode != http.StatusPartialContent && response.StatusCode != http.StatusRequestedRangeNotSatisfiable:
		err = refusalIn(response)
	case !p.continuedBy(response):
		p.version, err = "", errors.New("the server did not go on from where it had stopped")
	}
	if err != nil {
		return err
	}
	copied, err := io.Copy(p.file, lively{response.Body, alive})
	if p.have += copied; errors.Is(err, io.ErrUnexpectedEOF) || err == nil && p.total >= 0 && p.have != p.total {
		return fmt.Errorf("the server broke off after %d bytes: %w", p.have, syscall.EIO)
	}
	return err
}

// versionOf returns what If-Range accepts: a strong tag, or else a date.
func versionOf(header http.Header) string {
	switch tag := header.Get("ETag"); {
	case strings.HasPrefix(tag, "W/"):
		return ""
	case tag != "":
		return tag
	}
	return header.Get("Last-Modified")
}

// continuedBy reports whether a response starts at the next byte of the same file. Not every server heeds If-Range.
func (p *partial) continuedBy(response *http.Response) bool {
	var from, to, total int64
	_, err := fmt.Sscanf(response.Header.Get("Content-Range"), "bytes %d-%d/%d", &from, &to, &total)
	if err != nil || from != p.have || p.total >= 0 && total != p.total || cmp.Or(versionOf(response.Header), p.version) != p.version {
		return false
	}
	p.total = total
	return true
}

func (w *web) upload(ctx context.Context, address job.URL, local string) (bytes int64, _ error) {
	file, info, err := open(local)
	if err != nil {
		return 0, err
	}
	defer file.Close()
	err = w.persist(ctx, func(ctx context.Context, alive func()) (bool, error) {
		return false, w.put(ctx, address, file, info.Size(), alive)
	})
	if err != nil {
		return 0, err
	}
	return info.Size(), nil
}

// put always states the length, so that a server can tell an upload that broke off.
func (w *web) put(ctx context.Context, address job.URL, content io.ReaderAt, size int64, alive func()) error {
	request, err := newRequest(ctx, http.MethodPut, address)
	if err != nil {
		return err
	}
	if size > 0 {
		body := func() io.ReadCloser { return io.NopCloser(lively{io.NewSectionReader(content, 0, size), alive}) }
		request.ContentLength, request.Body, request.GetBody = size, body(), func() (io.ReadCloser, error) { return body(), nil }
	}
	if size >= askFirstFrom {
		request.Header.Set("Expect", "100-continue")
	}
	response, err := w.send(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode/100 != 2 {
		return refusalIn(response)
	}
	return nil
}
