package browser

import (
	"fmt"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/kuntur-htc/kuntur/internal/testpool"
)

// bigDAG has 10,000 nodes. Two fail at once, and the rest wait behind one that never starts.
func bigDAG() string {
	var text strings.Builder
	fmt.Fprintf(&text, "JOB gate stuck.sub\nJOB %s true.sub\nJOB gather true.sub\nJOB report true.sub\nPARENT gather CHILD report\n", markup)
	for i := range 4998 {
		fmt.Fprintf(&text, "JOB call_%d true.sub\nPARENT align_%[1]d CHILD call_%[1]d\nPARENT call_%[1]d CHILD gather\n", i)
		if i == 1234 || i == 4321 {
			fmt.Fprintf(&text, "JOB align_%d false.sub\nPARENT %s CHILD align_%[1]d\n", i, markup)
		} else {
			fmt.Fprintf(&text, "JOB align_%d true.sub\nPARENT gate CHILD align_%[1]d\n", i)
		}
	}
	return text.String()
}

const smallDAG = `JOB fetch true.sub
JOB clean true.sub
JOB priors true.sub
JOB fit_a true.sub
JOB fit_b false.sub
JOB fit_c true.sub
JOB compare true.sub
JOB plot true.sub
JOB archive true.sub
PARENT fetch CHILD clean priors archive
PARENT clean CHILD fit_a fit_b fit_c plot
PARENT priors CHILD fit_c
PARENT fit_a fit_b fit_c CHILD compare
PARENT compare CHILD plot
`

func tryGraph(t *testing.T, b *tab) {
	p := testpool.New(t)
	p.Write("true.sub", "executable = /bin/true\nqueue\n")
	p.Write("false.sub", "executable = /bin/false\nqueue\n")
	p.Write("stuck.sub", "executable = /bin/true\nrequest_cpus = 99\nqueue\n")
	id := submitDAG(p, "big.dag", bigDAG())
	b.open(serve(t, p))
	const view = "$('.graph > g').getAttribute('transform')"

	b.step("folded", func(b *tab) {
		b.visit("dags/"+id, "10,000 nodes", "Failed 2")
		b.see(".item title", markup+": Done", "4,998 nodes")
		b.inspect("dag-big")
	})
	b.step("pan and zoom", func(b *tab) {
		b.tabTo("Graph of")
		b.press("0")
		fitted := b.eval(view)
		for _, key := range []string{kb.ArrowRight, "+"} {
			b.press(key)
			b.expect("false", "%s == %q", view, fitted)
			b.press("0")
			b.expect(fitted, view)
		}
		var x, y float64
		_, err := fmt.Sscan(b.eval("(r => `${r.x + 20} ${r.y + 10}`)($('.item').getBoundingClientRect())"), &x, &y)
		check(b.t, err)
		b.do(chromedp.DragAndDropXY(x, y, x+60, y+30, 4))
		b.expect("false #/dags/"+id, "(%s == %q) + ' ' + location.hash", view, fitted)
	})
	b.step("a group opens", func(b *tab) {
		b.choose("call_")
		b.await("location.hash.includes('group=') && $('[aria-label=Graph] h2').textContent.startsWith('call_')")
		b.expect("true", "document.activeElement.matches('.graph')")
		b.see(".item text", "call_1000–1199")
		b.inspect("dag-group")
		b.eval("history.back()")
		b.see(".item", "gather")
	})
	b.step("failed nodes are found", func(b *tab) {
		b.eval("$('main').focus()")
		b.choose("Next failed node")
		b.see(".item[aria-current]", "align_1234: Failed")
		b.press(kb.Enter)
		b.see(".item[aria-current]", "align_4321: Failed")
		b.see(".answer", "align_4321")
		b.inspect("dag-failed-node")
		b.choose("Open job")
		b.see("main", "Node align_4321", "/bin/false")
	})
	b.step("the DAG is held, released and removed", func(b *tab) {
		b.visit("dags/"+id, "10,000 nodes")
		b.choose("Hold")
		b.see("h1", "Held")
		b.choose("Release")
		b.see("h1", "Running")
		b.choose("Remove")
		b.choose("Remove")
		b.see("h1", "Removed")
		testpool.Await(b.t, "an empty queue", func() bool { return p.Run("condor_q", "-af", "ClusterId") == "" })
	})
	b.step("a small DAG is drawn whole, and after its end", func(b *tab) {
		p.Write("small.dag", smallDAG)
		p.Run("condor_submit_dag", "small.dag")
		b.visit("batches?finished=true", "small.dag")
		b.choose("small.dag")
		b.see("h1", "Failed")
		b.see(".item title", "fit_b: Failed", "plot: Cannot run", "archive: Done")
		b.expect("9", clearBoxes)
		b.inspect("dag-small")
	})
	b.step("a chain is set in rows", func(b *tab) {
		var chain strings.Builder
		chain.WriteString("JOB step0 stuck.sub\n")
		for i := range 17 {
			fmt.Fprintf(&chain, "JOB step%d true.sub\nPARENT step%d CHILD step%[1]d\n", i+1, i)
		}
		b.visit("dags/"+submitDAG(p, "chain.dag", chain.String()), "18 nodes", "step17")
		b.expect("18", clearBoxes)
		b.inspect("dag-chain")
	})
}

// clearBoxes counts the graph's boxes that are in view and touch no other.
const clearBoxes = `((frame, ...boxes) => {
	const touch = (a, b) => a != b && a.left < b.right && b.left < a.right && a.top < b.bottom && b.top < a.bottom;
	return boxes.filter(a => touch(a, frame) && !boxes.some(b => touch(a, b))).length;
})(...$$('.graph, .box').map(e => e.getBoundingClientRect()))`
