package web_test

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/getkin/kin-openapi/openapi3"

	"github.com/kuntur-htc/kuntur/internal/testpool"
)

func TestMain(m *testing.M) { testpool.Main(m) }

// contract is the document, in which no object may have a field that is not described.
var contract = sync.OnceValues(func() (*openapi3.T, error) {
	doc, err := openapi3.NewLoader().LoadFromFile("openapi.yaml")
	if err != nil {
		return nil, err
	}
	var tighten func(*openapi3.SchemaRef)
	tighten = func(schema *openapi3.SchemaRef) {
		if schema == nil {
			return
		}
		tighten(schema.Value.Items)
		for _, property := range schema.Value.Properties {
			schema.Value.AdditionalProperties.Has = new(false)
			tighten(property)
		}
	}
	for _, schema := range doc.Components.Schemas {
		tighten(schema)
	}
	return doc, nil
})

// An api is a running `kuntur web`, as the holder of one token has it. Each answer is checked against the document.
type api struct {
	testing.TB
	url, token string
	client     *http.Client
}

func serve(t testing.TB, p *testpool.Pool, flags ...string) api {
	t.Helper()
	command := p.Command("kuntur", append([]string{"web"}, flags...)...)
	var complaints strings.Builder
	command.Stderr = &complaints
	out, err := command.StdoutPipe()
	check(t, err)
	check(t, command.Start())
	t.Cleanup(func() {
		_ = command.Wait() // it is killed
		if strings.Count(complaints.String(), "\n") > 1 {
			t.Errorf("the server said:\n%s", &complaints)
		}
	})
	line, err := bufio.NewReader(out).ReadString('\n')
	check(t, err)
	url, token, _ := strings.Cut(strings.TrimSpace(line), "#token=")
	return api{t, url, token, &http.Client{Transport: &http.Transport{}}}
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func (a api) with(token string) api {
	a.token = token
	return a
}

// send makes a call such as "GET jobs?limit=1". Each header is a name and then a value.
func (a api) send(call, body string, headers ...string) *http.Response {
	a.Helper()
	ctx, cancel := context.WithTimeout(a.Context(), testpool.Patience)
	a.Cleanup(cancel)
	method, path, _ := strings.Cut(call, " ")
	request, err := http.NewRequestWithContext(ctx, method, a.url+"api/v1/"+path, strings.NewReader(body))
	check(a, err)
	if a.token != "" {
		request.Header.Set("Authorization", "Bearer "+a.token)
	}
	for i := 0; i < len(headers); i += 2 {
		if request.Header.Set(headers[i], headers[i+1]); headers[i] == "Host" {
			request.Host = headers[i+1]
		}
	}
	response, err := a.client.Do(request)
	check(a, err)
	return response
}

// validate returns an answer to a call, which must be as the document says.
func (a api) validate(call, mediaType string, failed bool, text []byte) answer {
	a.Helper()
	doc, err := contract()
	check(a, err)
	schema := doc.Components.Schemas["Failure"]
	if !failed {
		method, path, _ := strings.Cut(regexp.MustCompile(`/[\d.]+`).ReplaceAllString(strings.Split(call, "?")[0], "/{id}"), " ")
		schema = doc.Paths.Value("/" + path).GetOperation(method).Responses.Status(http.StatusOK).Value.Content.Get(mediaType).Schema
	}
	var value any
	if err = json.Unmarshal(text, &value); err == nil {
		err = schema.Value.VisitJSON(value)
	}
	if err != nil {
		a.Fatalf("%s gave %s\nwhich is not as documented: %v", call, text, err)
	}
	return answer{a.TB, call, value}
}

func (a api) try(call, body string, headers ...string) (int, answer) {
	a.Helper()
	response := a.send(call, body, headers...)
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	check(a, err)
	return response.StatusCode, a.validate(call, response.Header.Get("Content-Type"), response.StatusCode != http.StatusOK, text)
}

func (a api) expect(status int, call, body string, headers ...string) answer {
	a.Helper()
	got, answer := a.try(call, body, headers...)
	if got != status {
		a.Fatalf("%s %s gave %d, not %d: %v", call, body[:min(len(body), 200)], got, status, answer.value)
	}
	return answer
}

func (a api) get(path string) answer {
	a.Helper()
	return a.expect(http.StatusOK, "GET "+path, "")
}

func (a api) act(body string) answer {
	a.Helper()
	return a.expect(http.StatusOK, "POST actions", body)
}

type object = map[string]any

func jsonOf(value any) string {
	text, _ := json.Marshal(value) // the tests' values all have JSON
	return string(text)
}

func (a api) submit(text string) {
	a.Helper()
	a.expect(http.StatusOK, "POST jobs", jsonOf(object{"text": text}))
}

// refuses checks a failure's status, and some words of its message.
func (a api) refuses(status int, call, body, words string, headers ...string) {
	a.Helper()
	if message := a.expect(status, call, body, headers...).at("error.message"); !strings.Contains(message, words) {
		a.Errorf("%s %s was refused with %q, which lacks %q", call, body[:min(len(body), 200)], message, words)
	}
}

// await asks until some fields of an answer are as wanted.
func (a api) await(path, fields, want string) {
	a.Helper()
	var last answer
	defer func() {
		if a.Failed() {
			a.Logf("the last answer was %v", last.value)
		}
	}()
	testpool.Await(a, fmt.Sprintf("%s to have %q as %s", path, want, fields), func() bool {
		_, last = a.try("GET "+path, "")
		return last.at(fields) == want
	})
}

// stream opens one, and returns a function that gives its next event.
func (a api) stream(path string) func() (name string, data answer) {
	a.Helper()
	response := a.send("GET "+path, "")
	a.Cleanup(func() { response.Body.Close() })
	if response.StatusCode != http.StatusOK {
		a.Fatalf("%s gave %s", path, response.Status)
	}
	lines := bufio.NewScanner(response.Body)
	return func() (name string, _ answer) {
		a.Helper()
		for lines.Scan() {
			switch field, text, _ := strings.Cut(lines.Text(), ": "); {
			case field == "event":
				name = text
			case field == "data" && name == "end":
				return name, answer{}
			case field == "data":
				return name, a.validate("GET "+path, response.Header.Get("Content-Type"), name == "error", []byte(text))
			}
		}
		a.Fatalf("%s broke off: %v", path, lines.Err())
		return "", answer{}
	}
}

type answer struct {
	testing.TB
	call  string
	value any
}

// at returns some fields, such as "total jobs.0.id", with blanks between. A * stands for each of a list, and - for a field that is absent.
func (a answer) at(fields string) string {
	var found []string
	var walk func(any, []string)
	walk = func(value any, steps []string) {
		if len(steps) == 0 {
			found = append(found, strings.ReplaceAll(fmt.Sprint(value), "<nil>", "-"))
			return
		}
		list, isList := value.([]any)
		for i, item := range list {
			if steps[0] == "*" || steps[0] == strconv.Itoa(i) {
				walk(item, steps[1:])
			}
		}
		if fields, _ := value.(object); !isList {
			walk(fields[steps[0]], steps[1:])
		}
	}
	for field := range strings.FieldsSeq(fields) {
		walk(a.value, strings.Split(field, "."))
	}
	return strings.Join(found, " ")
}

func (a answer) has(fields, want string) answer {
	a.Helper()
	if got := a.at(fields); got != want {
		a.Errorf("%s has %q as %s, not %q", a.call, got, fields, want)
	}
	return a
}

func (a answer) mentions(field, words string) answer {
	a.Helper()
	if got := a.at(field); !strings.Contains(got, words) {
		a.Errorf("%s has %q as %s, which lacks %q", a.call, got, field, words)
	}
	return a
}

// script begins the description of a job that runs a shell's line, which has no quotes in it.
func script(line string) string {
	return "executable = /bin/sh\ntransfer_executable = false\narguments = \"-c '" + line + "'\"\n"
}

const (
	heldJobs = "executable = /bin/true\nhold = true\n"
	tallies  = "total done failed removed idle running held"
)
