// Package web is the server of `kuntur web`: the dashboard's files, and the JSON API that openapi.yaml describes.
// It is a client of the pool like any tool, and stores nothing. Start at [New].
//
//	guard.go    what every request must pass, and every answer carries
//	callers.go  whose token it is, and how much each user may ask at once
//	request.go  reading a call; failure.go, values.go and stream.go, answering it
//	glance.go   the pool at a glance, and news of changes
//	jobs.go     lists of jobs; job.go, one of them; output.go, what it writes
//	batches.go, dag.go, submit.go, act.go, events.go, machines.go, shares.go
//	static/     the dashboard
package web

import (
	"context"
	"embed"
	"io"
	"io/fs"
	"net/http"
	"strings"
	"time"

	"github.com/kuntur-htc/kuntur/internal/lang/config"
)

//go:embed static
var static embed.FS

//go:embed openapi.yaml
var document string

const apiRoot = "/api/v1"

// readPatience bounds a question. A change takes as long as it takes, or nobody would know whether it had been made.
const readPatience = 45 * time.Second

// A route answers with what its function returns, as JSON, unless that has begun a stream.
type route struct {
	pattern    string // under apiRoot
	parameters string // those of the query that it takes
	serve      func(context.Context, *request) (any, error)
}

func routes() []route {
	const page, query = " limit after", "ids batch owner state constraint attributes limit after"
	return []route{
		{"GET /pool", "", getPool},
		{"GET /samples", "span_seconds", getSamples},
		{"GET /changes", "", streamChanges},
		{"GET /batches", "owner finished" + page, getBatches},
		{"GET /batches/{id}", "", getBatch},
		{"GET /jobs", query, getJobs},
		{"POST /jobs", "", postJobs},
		{"GET /history", query, getHistory},
		{"GET /jobs/{id}", "", getJob},
		{"GET /jobs/{id}/why", "node", getWhy},
		{"GET /jobs/{id}/output", "stream bytes follow", getOutput},
		{"GET /jobs/{id}/dag", "group limit", getDAG},
		{"POST /actions", "", postAction},
		{"GET /events", "ids", streamEvents},
		{"GET /machines", page, getMachines},
		{"GET /shares", "", getShares},
	}
}

// Options are what a server is started with.
type Options struct {
	Token string // acts as the user who runs the server
	Host  string // a name to answer to besides loopback's, or "*" for any
}

// A Server answers for the pool that its user's tools would.
type Server struct {
	options Options
	mux     *http.ServeMux
	callers *callers
	// site is the configuration without what the server's user has added, for other users' submits.
	site *config.Config
	dags dags
}

// New reads the configuration. It connects to nothing until it is asked something.
func New(options Options) (*Server, error) {
	cfg, err := config.Load(config.Options{Subsystem: "SUBMIT"})
	if err != nil {
		return nil, err
	}
	s := &Server{options: options, mux: http.NewServeMux(), callers: newCallers(cfg, options.Token)}
	if s.site, err = config.Load(config.Options{Subsystem: "SUBMIT", Root: cfg.File(), Environ: []string{}, SiteOnly: true, Tolerant: true}); err != nil {
		return nil, err
	}
	pages, _ := fs.Sub(static, "static") // the name is valid
	s.mux.Handle("/", http.FileServerFS(pages))
	s.mux.HandleFunc("/api/", func(w http.ResponseWriter, r *http.Request) {
		fail(w, notFound.errorf("there is no call %s %s", r.Method, r.URL.Path).so("see "+apiRoot+"/openapi.yaml"))
	})
	s.mux.HandleFunc("GET "+apiRoot+"/openapi.yaml", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/yaml")
		_, _ = io.WriteString(w, document) // the reader may have gone
	})
	for _, route := range routes() {
		s.mux.HandleFunc(strings.Replace(route.pattern, " ", " "+apiRoot, 1), func(w http.ResponseWriter, r *http.Request) {
			call := &request{Request: r, server: s, writer: w}
			call.answer(call.serve(route))
		})
	}
	return s, nil
}

func (r *request) serve(route route) (_ any, err error) {
	ctx, began := r.Context(), time.Now()
	if r.caller, err = r.server.callers.identify(ctx, r.Header.Get("Authorization")); err != nil {
		return nil, err
	} else if err := r.parse(route.parameters); err != nil {
		return nil, err
	} else if r.leave, err = r.caller.calls.enter(ctx); err != nil {
		return nil, err
	}
	defer func() { r.leave() }() // a stream has changed it

	// The server's own deadline is for strangers. Over HTTP/2 it would cancel a long change.
	_ = http.NewResponseController(r.writer).SetWriteDeadline(time.Time{})
	r.pool = r.caller.Borrow()
	defer r.caller.GiveBack(r.pool)
	if r.Method == http.MethodPost {
		return route.serve(ctx, r)
	}
	ctx, cancel := context.WithTimeout(ctx, readPatience)
	defer cancel()
	answer, err := route.serve(ctx, r)
	if r.stream == nil && err == nil {
		r.caller.spent(time.Since(began))
	}
	return answer, err
}

func (r *request) answer(body any, err error) {
	if r.stream != nil && r.stream.end(err) {
		return
	}
	_ = http.NewResponseController(r.writer).SetWriteDeadline(time.Now().Add(writePatience)) // without one, the server's holds
	if err != nil {
		fail(r.writer, failureOf(err))
	} else {
		reply(r.writer, http.StatusOK, body)
	}
}
