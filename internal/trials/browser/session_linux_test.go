package browser

import (
	"net/url"
	"os"
	"path/filepath"
	"testing"

	cdp "github.com/chromedp/cdproto/browser"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/kuntur-htc/kuntur/internal/testpool"
)

const heldJob = "executable = /bin/true\nhold = true\nbatch_name = %s\nqueue"

// trySession follows a tab from before it has a token or a pool, through the loss of the pool and of the server.
func trySession(t *testing.T, b *tab) {
	p := testpool.New(t)
	s := serve(t, p)
	b.origin = s.origin

	b.step("no token", func(b *tab) {
		b.do(chromedp.Navigate(s.origin + "#/machines"))
		b.see("main", "Sign in", "kuntur web")
		b.inspect("sign-in")
		if n := b.asked("/api/"); n > 0 {
			b.t.Errorf("%d calls without a token", n)
		}
		b.tabTo("Token")
		b.press("wrong" + kb.Enter)
		b.see("[role=alert]", "not accepted")
	})
	b.step("a pasted token, and no pool", func(b *tab) {
		b.eval("$('#token').select()")
		b.press(s.token + kb.Enter)
		b.see("main", "The pool does not answer")
		b.inspect("no-pool")
		p.Run("kuntur", "up")
		b.see("h1", "Machines")
		b.see("#top", "Live")
	})
	b.step("a token in the address", func(b *tab) {
		b.eval("$('.brand').focus()")
		b.choose("Sign out")
		b.see("main", "Sign in")
		b.expect("0", "localStorage.length")
		b.open(s)
		b.see("main", "No jobs yet", "kuntur run")
		b.inspect("empty")
		b.expect("#/", "location.hash + document.cookie")
		history, err := chromedp.Run(b.ctx, chromedp.NavigationEntries())
		check(b.t, err)
		for _, entry := range history.Entries {
			b.expect("false", "%q.includes(%q)", entry.URL, s.token)
		}
		if b.asked(s.token) > 0 {
			b.t.Error("the token is in the address of a request")
		}
	})
	b.step("the scheme", func(b *tab) {
		const isDark = "parseInt(getComputedStyle(document.body).backgroundColor.slice(4)) < 128"
		b.prefer("dark")
		b.expect("true", isDark)
		b.tabTo("Colour scheme")
		b.press("L")
		b.expect("false", isDark)
		b.do(chromedp.Reload())
		b.see("h1", "Overview")
		b.expect("false light", "(%s) + ' ' + $('select').value", isDark)
		b.tabTo("Colour scheme")
		b.press("A")
		b.expect("true", isDark)
	})
	b.step("wrong addresses", func(b *tab) {
		b.visit("jobs/99.0", "Not found", "99")
		b.visit("constructor/..%2f", "no page at this address")
	})
	b.step("hidden", func(b *tab) {
		b.visit("batches", "No jobs yet")
		b.hide(true)
		before := b.asked("/api/")
		submit(p, heldJob, "unseen")
		p.Run("condor_q")
		if after := b.asked("/api/"); after != before {
			b.t.Errorf("a hidden tab made %d calls", after-before)
		}
		b.hide(false)
		b.see("main", "unseen")
	})
	b.step("the pool goes and returns", func(b *tab) {
		p.Run("kuntur", "down")
		b.see("#outage", "The pool does not answer")
		b.see("main", "unseen")
		b.inspect("outage")
		p.Run("kuntur", "up")
		submit(p, heldJob, "afterwards")
		b.see("main", "afterwards")
		b.await("!$('#outage p')")
	})
	b.step("the server goes and returns", func(b *tab) {
		s.stop()
		b.see("#outage", "connection to kuntur web is lost")
		b.see("main", "afterwards")
		submit(p, heldJob, "meanwhile")
		address, err := url.Parse(s.origin)
		check(b.t, err)
		kept := filepath.Join(p.Dir, "token")
		check(b.t, os.WriteFile(kept, []byte(s.token), 0o600))
		serve(b.t, p, "--listen", address.Host, "--token-file", kept)
		b.see("main", "meanwhile")
		b.await("!$('#outage p')")
	})
}

// hide minimizes the tab's window, or brings it back.
func (b *tab) hide(hidden bool) {
	b.keepInFront(!hidden)
	window, err := chromedp.Call(b.ctx, cdp.GetWindowForTarget, cdp.GetWindowForTargetParams{})
	check(b.t, err)
	bounds := &cdp.Bounds{WindowState: cdp.WindowStateNormal}
	if hidden {
		bounds.WindowState = cdp.WindowStateMinimized
	}
	_, err = chromedp.Call(b.ctx, cdp.SetWindowBounds, cdp.SetWindowBoundsParams{WindowID: window.WindowID, Bounds: bounds})
	check(b.t, err)
	b.await("document.hidden == %t", hidden)
}
