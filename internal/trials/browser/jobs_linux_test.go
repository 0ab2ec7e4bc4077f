package browser

import (
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/kuntur-htc/kuntur/internal/testpool"
)

// markup would add an element to a page that took it for HTML. It has no space, so that it can name a node.
const markup = "<img/src=x/onerror=alert(1)>&amp;"

// tryJobs works with batches and jobs, by the keyboard alone.
func tryJobs(t *testing.T, b *tab) {
	p := testpool.New(t)
	many := submit(p, "executable = /bin/true\nrequest_memory = 1000000\nbatch_name = %s\nqueue 120", markup)
	inState := func(status string) int {
		return len(strings.Fields(p.Run("condor_q", many, "-constraint", "JobStatus == "+status, "-af", "ProcId")))
	}
	b.open(serve(t, p))

	b.step("pages and filters", func(b *tab) {
		b.see("main", markup+": 120 waiting", "asks for 1000000 MiB")
		b.choose("Batches")
		b.see("h1", "Batches")
		b.choose(markup)
		b.see("h1", markup)
		b.expect(markup+" · Kuntur", "document.title")
		b.expect("50", "$$('tbody tr').length")
		b.eval("$('.pager a').focus()")
		b.choose("Next")
		b.see("tbody th", many+".50")
		b.press(kb.Enter)
		b.see("tbody th", many+".119")
		b.do(chromedp.Reload())
		b.await("$$('tbody tr').length == 20")
		b.eval("history.back()")
		b.see("tbody th", many+".50")
		b.eval("$('main').focus()")
		b.tabTo("Constraint")
		b.press("ProcId <" + kb.Enter)
		b.see("main", "The jobs cannot be listed")
		b.press("3" + kb.Enter)
		b.await("$$('tbody tr').length == 3")
	})
	b.step("an update disturbs nothing", func(b *tab) {
		b.visit("batches/"+many, many+".49")
		b.eval("$('main').focus()")
		b.tabTo("Constraint")
		b.press("half typed")
		p.Run("condor_hold", many+".1", "-reason", markup)
		b.see("tbody", markup)
		b.expect("half typed", "document.activeElement.value")
		b.eval("(window.link = $$('tbody a')[30]).focus(), getSelection().selectAllChildren(link), window.place = scrollY")
		p.Run("condor_rm", many+".49")
		b.see("tbody th", many+".50")
		b.expect("true,true,"+many+".30", "[document.activeElement == link, place > 0 && scrollY == place, getSelection()]")
		b.inspect("hostile")
		b.eval("link.focus(), window.place = scrollY")
		b.press(kb.Enter)
		b.see("h1", "Job "+many+".30")
		b.eval("history.back()")
		b.await("$('.pager') && scrollY == place")
	})
	b.step("a job is held, released and removed", func(b *tab) {
		b.visit("jobs/"+many+".1", "Job "+many+".1")
		b.see(".answer", markup)
		b.choose("Release")
		b.see("h1", "Idle")
		b.see(".answer", "request_memory", "kuntur qedit")
		b.choose("Hold")
		b.see("h1", "Held")
		b.choose("Remove")
		b.see("dialog", "Remove job "+many+".1?")
		b.inspect("confirm")
		b.press(kb.Enter) // on Cancel
		b.await("!$('dialog').open && document.activeElement.textContent == 'Remove'")
		if held := inState("5"); held != 1 {
			b.t.Fatalf("%d jobs are held after a removal was cancelled", held)
		}
		b.press(kb.Enter)
		b.choose("Remove")
		b.see("h1", "Removed")
		b.choose("Attributes")
		b.tabTo("Filter")
		b.press("batchname")
		b.see("details tbody", markup)
		b.expect("1", "$$('details tbody tr').length")
	})
	b.step("a batch is held, released and removed", func(b *tab) {
		b.visit("batches/"+many, "120 jobs")
		b.choose("Hold")
		b.see("#notice", "Held 118 jobs")
		b.see("h1", "Held")
		b.choose("Release")
		b.see("h1", "Idle")
		if idle := inState("1"); idle != 118 {
			b.t.Errorf("%d jobs are idle", idle)
		}
		b.choose("Remove")
		b.choose("Remove")
		b.see(".figures", "Removed 120")
	})
	b.step("a nested ad is only a value", func(b *tab) {
		id := submit(p, "executable = /bin/true\nhold = true\n+JobBatchName = [toString = 1]\nqueue")
		b.visit("jobs/"+id+".0", "Job "+id+".0")
		b.see(".trail", "Batch "+id)
	})
	b.step("output", func(b *tab) {
		path := filepath.Join(p.Dir, "pipe")
		check(b.t, syscall.Mkfifo(path, 0o600))
		pipe, err := os.OpenFile(path, os.O_RDWR, 0)
		check(b.t, err)
		defer pipe.Close()
		say := func(text string) {
			_, err := pipe.WriteString(text + "\n")
			check(b.t, err)
			b.see(".output", text)
		}
		p.Write("echo.sh", "#!/bin/sh\ncat "+path+"\necho it broke >&2\nexit 3\n")
		id := submit(p, "executable = echo.sh\noutput = out\nerror = err\nqueue") + ".0"
		b.visit("jobs/"+id, "Running")
		say(markup)
		b.eval("getSelection().setBaseAndExtent($('.output').firstChild, 0, $('.output').firstChild, 4)")
		say("and more")
		b.expect("<img", "getSelection()")
		check(b.t, pipe.Close())
		b.see("h1", "Failed")
		b.choose("stderr")
		b.see(".output", "it broke")
		b.see(".timeline", "Submitted", "Ended")
		b.inspect("job-failed")
	})
}
