// Package web is the server of `kuntur web`: the dashboard's files, and the JSON API that openapi.yaml describes.
// It is a client of the pool like any tool, and keeps nothing that matters. Start at [New].
package web

import (
	"context"
	"embed"
	"io/fs"
	"net/http"
	"strings"
)

//go:embed static
var static embed.FS

//go:embed openapi.yaml
var document string

const apiRoot = "/api/v1"

// Options are what a server is started with.
type Options struct {
	Token string // acts as the user who runs the server
	Host  string // a name to answer to besides loopback's, or "*" for any
}

// A Server answers for one pool.
type Server struct {
	options Options
	mux     *http.ServeMux
}

// New returns a server that lasts as long as the context. It connects to nothing until it is asked something.
func New(_ context.Context, options Options) *Server {
	s := &Server{options: options, mux: http.NewServeMux()}
	pages, _ := fs.Sub(static, "static") // the name is valid
	s.mux.Handle("/", http.FileServerFS(pages))
	s.mux.HandleFunc("GET "+apiRoot+"/openapi.yaml", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/yaml")
		_, _ = strings.NewReader(document).WriteTo(w) // the reader may have gone
	})
	return s
}
