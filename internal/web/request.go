package web

import (
	"encoding/json"
	"errors"
	"io"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/kuntur-htc/kuntur/classad"
	"github.com/kuntur-htc/kuntur/internal/job"
	"github.com/kuntur-htc/kuntur/internal/pool"
)

const maxBody = 16 << 20

// filters are the parameters that would pick everything if an empty one were taken as left out.
var filters = []string{"ids", "owner", "constraint"}

// A request is one call. Its readers note the first mistake, so that a route reads all that it takes and then checks once.
type request struct {
	*http.Request
	server *Server
	writer http.ResponseWriter
	caller *caller
	pool   *pool.Pool // with the caller's identity
	leave  func()     // its place among the caller's calls
	stream *stream    // or nil

	query   url.Values
	mistake error
}

func (r *request) parse(parameters string) (err error) {
	if r.query, err = url.ParseQuery(r.URL.RawQuery); err != nil {
		return invalid.errorf("the query cannot be read: %v", err).so("encode each value, as `curl -G --data-urlencode` does")
	}
	known := strings.Fields(parameters)
	for _, name := range slices.Sorted(maps.Keys(r.query)) {
		switch {
		case len(known) == 0:
			return invalid.errorf("this call takes no parameters, and so not %q", name)
		case !slices.Contains(known, name):
			return invalid.errorf("this call has no parameter %q", name).so("it has " + strings.Join(known, ", "))
		case len(r.query[name]) > 1:
			return invalid.errorf("%s is given more than once", name)
		case slices.Contains(filters, name) && len(r.list(name)) == 0:
			return invalid.errorf("%s is empty", name).so("leave it out to pick all")
		}
	}
	return nil
}

func (r *request) refuse(format string, args ...any) {
	if r.mistake == nil {
		r.mistake = invalid.errorf(format, args...)
	}
}

func (r *request) number(name string, usual, least, most int) int {
	if !r.query.Has(name) {
		return usual
	}
	number, err := strconv.Atoi(r.query.Get(name))
	if err != nil || number < least || number > most {
		r.refuse("%s takes a whole number from %d to %d, and not %q", name, least, most, r.query.Get(name))
	}
	return number
}

func (r *request) limit() int { return r.number("limit", 100, 1, 10_000) }

// choice returns the index of a parameter's value among some words, or -1 if it is not given.
func (r *request) choice(name string, words ...string) int {
	at := slices.Index(words, r.query.Get(name))
	if at < 0 && r.query.Has(name) {
		r.refuse("%s is one of %s, and not %q", name, strings.Join(words, ", "), r.query.Get(name))
	}
	return at
}

func (r *request) list(name string) []string {
	return strings.FieldsFunc(r.query.Get(name), func(c rune) bool { return c == ',' || c == ' ' })
}

func (r *request) owners() []string {
	if owner := r.query.Get("owner"); owner != "" {
		return []string{owner}
	}
	return nil
}

func (r *request) ids(words ...string) (ids []job.ID) {
	for _, word := range words {
		id, err := job.ParseID(word)
		if ids = append(ids, id); err != nil {
			r.refuse("%v", err)
		}
	}
	return ids
}

// id returns the job or the cluster that the path names.
func (r *request) id() job.ID { return r.ids(r.PathValue("id"))[0] }

// job is id where a cluster stands for its first job.
func (r *request) job() job.ID {
	id := r.id()
	id.Proc = max(id.Proc, 0)
	return id
}

func (r *request) constraint(text string) *classad.Expr {
	if text == "" {
		return nil
	}
	expr, err := classad.Parse(text)
	if err != nil {
		r.refuse("the constraint: %v", err)
	}
	return expr
}

func (r *request) decode(body any) error {
	decoder := json.NewDecoder(http.MaxBytesReader(r.writer, r.Body, maxBody))
	decoder.DisallowUnknownFields()
	err := decoder.Decode(body)
	if err == nil {
		if _, err = decoder.Token(); errors.Is(err, io.EOF) {
			return nil
		} else if err == nil {
			err = errors.New("more follows the object")
		}
	}
	if errors.As(err, new(*http.MaxBytesError)) {
		return invalid.errorf("the body is past the limit of %d MiB", maxBody>>20)
	} else if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok && wrong.Field != "" {
		return invalid.errorf("the body's %s cannot take a JSON %s", wrong.Field, wrong.Value).so("see " + apiRoot + "/openapi.yaml")
	}
	return invalid.errorf("the body is not the JSON object that this call takes: %s", strings.TrimPrefix(err.Error(), "json: "))
}
