package browser

import (
	_ "embed"
	"os"
	"path/filepath"

	"github.com/chromedp/chromedp"
)

//go:embed testdata/audit.js
var audit string

// screenshots is where pictures go, if anywhere.
func screenshots() string { return os.Getenv("KUNTUR_TEST_SCREENSHOTS") }

// inspect checks what every page must be, in both schemes and in a narrow window.
func (b *tab) inspect(name string) {
	b.t.Helper()
	look := func(variant string) {
		b.t.Helper()
		if faults := b.eval("(%s)()", audit); faults != "" {
			b.t.Errorf("%s, %s:\n%s", name, variant, faults)
		}
		if screenshots() != "" {
			b.eval("new Promise(requestAnimationFrame)")
			picture, err := chromedp.Run(b.ctx, chromedp.FullScreenshot(100))
			check(b.t, err)
			check(b.t, os.WriteFile(filepath.Join(screenshots(), name+"-"+variant+".png"), picture, 0o644))
		}
	}
	b.prefer("dark")
	look("dark")
	b.prefer("light")
	look("light")
	b.resize(narrow)
	look("narrow")
	b.resize(wide)
}
