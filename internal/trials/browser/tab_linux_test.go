package browser

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/cdproto/log"
	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/cdproto/runtime"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/kuntur-htc/kuntur/internal/testpool"
)

const wide, narrow = 1360, 390

// A tab shows one server's dashboard. Its test fails for an error on its console, and for a request to anywhere else.
type tab struct {
	t      *testing.T
	ctx    context.Context
	origin string
	*record
}

// A record is what a tab has done behind the scenes.
type record struct {
	sync.Mutex
	requests, errors []string
}

func newTab(browser context.Context, t *testing.T) *tab {
	b := &tab{t: t, record: &record{}}
	ctx, cancel := chromedp.NewContext(browser, chromedp.WithNewWindow(true), chromedp.WithListener(b.hear))
	b.ctx = ctx
	t.Cleanup(func() {
		cancel()
		b.Lock()
		defer b.Unlock()
		for _, text := range b.errors {
			t.Error("on the console:", text)
		}
		for _, url := range b.requests {
			if !strings.HasPrefix(url, b.origin) {
				t.Error("a request went to", url)
			}
		}
	})
	b.keepInFront(true)
	b.resize(wide)
	b.prefer("light")
	return b
}

func (r *record) hear(event any) {
	r.Lock()
	defer r.Unlock()
	switch event := event.(type) {
	case *network.EventRequestWillBeSent:
		r.requests = append(r.requests, event.Request.URL)
	case *runtime.EventExceptionThrown:
		r.errors = append(r.errors, event.ExceptionDetails.Exception.Description)
	case *runtime.EventConsoleAPICalled:
		r.errors = append(r.errors, fmt.Sprint("a call of console.", event.Type))
	case *log.EventEntryAdded:
		// The browser also notes each refusal by the API, which the page shows and the tests provoke.
		refusal := event.Entry.Source == "network" && strings.Contains(event.Entry.URL, "/api/v1/")
		if !refusal && event.Entry.Level != "verbose" {
			r.errors = append(r.errors, event.Entry.Text+" "+event.Entry.URL)
		}
	}
}

// asked counts the requests so far whose address has a text.
func (r *record) asked(text string) int {
	r.Lock()
	defer r.Unlock()
	return len(slices.DeleteFunc(slices.Clone(r.requests), func(url string) bool { return !strings.Contains(url, text) }))
}

// step runs a part of a trial. Later parts build on it, so its failure ends the trial.
func (b *tab) step(name string, body func(b *tab)) {
	if !b.t.Run(name, func(t *testing.T) { body(&tab{t, b.ctx, b.origin, b.record}) }) {
		b.t.FailNow()
	}
}

func (b *tab) do(actions ...chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	check(b.t, chromedp.Do(b.ctx, actions...))
}

func (b *tab) resize(width int64) { b.do(chromedp.EmulateViewport(width, 900)) }

// keepInFront makes the tab visible and focused whatever the other windows do.
func (b *tab) keepInFront(on bool) {
	_, err := chromedp.Call(b.ctx, emulation.SetFocusEmulationEnabled, emulation.SetFocusEmulationEnabledParams{Enabled: on})
	check(b.t, err)
}

// prefer sets the system's colour scheme. It also asks for no motion, which costs frames.
func (b *tab) prefer(scheme string) {
	_, err := chromedp.Call(b.ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{Features: []*emulation.MediaFeature{
		{Name: "prefers-color-scheme", Value: scheme}, {Name: "prefers-reduced-motion", Value: "reduce"},
	}})
	check(b.t, err)
}

// open goes to the address that a server printed.
func (b *tab) open(s *server) {
	b.t.Helper()
	b.origin = s.origin
	b.do(chromedp.Navigate(s.origin + "#token=" + s.token))
	b.see("#top", "Sign out")
}

// eval returns the value of a script, as text. It may use $ and $$, as in the browser's console.
func (b *tab) eval(script string, args ...any) string {
	b.t.Helper()
	const prelude = "{ const $ = s => document.querySelector(s), $$ = s => [...document.querySelectorAll(s)]; Promise.resolve((%s)).then(String) }"
	value, err := chromedp.Run(b.ctx, chromedp.Evaluate[string](fmt.Sprintf(prelude, fmt.Sprintf(script, args...)), chromedp.EvalAwaitPromise))
	check(b.t, err)
	return value
}

func (b *tab) expect(want, script string, args ...any) {
	b.t.Helper()
	if got := b.eval(script, args...); got != want {
		b.t.Errorf("%s: got %q, want %q", fmt.Sprintf(script, args...), got, want)
	}
}

// await waits for a condition, which is tried whenever the page changes.
func (b *tab) await(script string, args ...any) {
	b.t.Helper()
	const watch = `new Promise(resolve => {
		const over = new AbortController(), observer = new MutationObserver(look);
		function finish(met) { observer.disconnect(); over.abort(); resolve(met); }
		function look() { if (%s) finish(true); }
		observer.observe(document, {subtree: true, childList: true, attributes: true, characterData: true});
		for (const event of ['visibilitychange', 'focusin', 'scroll']) addEventListener(event, look, {signal: over.signal});
		setTimeout(finish, %d, false);
		look();
	})`
	if b.eval(watch, fmt.Sprintf(script, args...), testpool.Patience.Milliseconds()) != "true" {
		b.t.Fatalf("waited in vain for %s\nat %s", fmt.Sprintf(script, args...), b.eval("location.hash + '\\n' + document.body.innerText"))
	}
}

// see waits for some element that a selector names to show each text.
func (b *tab) see(selector string, texts ...string) {
	b.t.Helper()
	for _, text := range texts {
		b.await(`$$(%q).some(e => (e.innerText ?? e.textContent).replace(/\s+/g, ' ').includes(%q))`, selector, text)
	}
}

// visit goes to a page, as by a link, and waits for it to show some texts.
func (b *tab) visit(path string, texts ...string) {
	b.t.Helper()
	b.eval("location.hash = %q", "#/"+path)
	b.see("main", texts...)
}

func (b *tab) press(keys string) { b.do(chromedp.KeyEvent(keys)) }

// tabTo presses Tab until the focus is on a control whose name starts with a text, and can be seen to be.
func (b *tab) tabTo(name string) {
	b.t.Helper()
	const named = `(e => e.matches('a, button, input, select, summary, svg') && (e.ariaLabel ?? e.labels?.[0]?.textContent ?? e.textContent).startsWith(%q))(document.activeElement)`
	for range 150 {
		if b.press(kb.Tab); b.eval(named, name) == "true" {
			b.expect("true", `(e => e.matches('.item') ? getComputedStyle(e.querySelector('.ring')).stroke : getComputedStyle(e).outlineStyle)(document.activeElement) != 'none'`)
			return
		}
	}
	b.t.Fatalf("Tab does not reach %q at %s", name, b.eval("location.hash + '\\n' + document.body.innerText"))
}

// choose works a control by the keyboard.
func (b *tab) choose(name string) {
	b.t.Helper()
	b.tabTo(name)
	b.press(kb.Enter)
}
