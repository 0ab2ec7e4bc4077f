package why

import (
	"cmp"
	"math"
	"slices"
	"sort"
	"strings"

	"github.com/kuntur-htc/kuntur/classad"
	"github.com/kuntur-htc/kuntur/internal/job"
	"github.com/kuntur-htc/kuntur/internal/lang/phrase"
	"github.com/kuntur-htc/kuntur/internal/lang/source"
	"github.com/kuntur-htc/kuntur/internal/match"
)

// A repair is a job on its way to fitting one machine.
type repair struct {
	*inquiry
	machine *Machine
	ad      *classad.Ad // a child of the job's, with the edits
	changes []string    // the same in words
}

// mend adds to an explanation the fewest edits that it can find which let a machine run the job.
func (in *inquiry) mend(e *Explanation) *Explanation {
	const mostTried = 16
	nearest := slices.DeleteFunc(in.nearestMachines(), (*Machine).diskFull)
	suitable := slices.DeleteFunc(slices.Clone(nearest), in.hasOtherSystem)
	if len(suitable) == 0 && len(nearest) > 0 && e.Remedy == "" {
		return e.fix("It needs a machine of its operating system: wait until one joins or comes back, or add one with `kuntur invite`")
	}
	for _, m := range suitable[:min(len(suitable), mostTried)] {
		r := &repair{inquiry: in, machine: m, ad: in.Job.Child()}
		if !r.run() {
			continue
		}
		if in.lacksItsDirectory(m) {
			e.fix("Submit it again with should_transfer_files = YES, since " + m.Name + " cannot have its directory")
			continue
		}
		var words []string
		for name, expr := range r.ad.Own() {
			words = append(words, name, expr.OldString())
		}
		return e.fix("To let "+m.Name+" run it, "+phrase.List(r.changes), in.command("qedit", words...))
	}
	if len(nearest) > 0 && slices.ContainsFunc(pair{in.Job, nearest[0].whole, in.Now}.failing(Split(in.Job, "Requirements")), func(c Clause) bool {
		return impliedBy(c.Expr.String()) == namesURL
	}) {
		return e.fix("Submit it again with a kind of URL that a machine knows, or with a plug-in for it in transfer_plugins")
	}
	return e
}

// nearestMachines orders the machines by how many clauses are in the way, and then by how far their numbers are off.
func (in *inquiry) nearestMachines() []*Machine {
	type distance struct {
		clauses int
		gap     float64
	}
	clauses, far, demands := Split(in.Job, "Requirements"), map[*Machine]distance{}, map[*classad.Expr]demand{}
	for _, m := range in.Pool.Machines {
		p := pair{in.Job, m.whole, in.Now}
		jobs, machines := m.obstacles(in.Job, clauses, m.whole, in.Now)
		d := distance{clauses: len(jobs) + len(machines)}
		for _, c := range jobs {
			if _, known := demands[c.Expr]; !known {
				demands[c.Expr], _ = p.demand(c, false)
			}
			has, isNumber := p.eval(demands[c.Expr].left).AsReal()
			wanted, _ := p.eval(demands[c.Expr].right).AsReal()
			if p.quoted(c) != "" {
				continue
			}
			if d.gap++; isNumber && has != wanted {
				d.gap -= 1 / (1 + math.Abs(has-wanted)/max(math.Abs(has), math.Abs(wanted)))
			}
		}
		far[m] = d
	}
	return slices.SortedStableFunc(slices.Values(in.Pool.Machines), func(a, b *Machine) int {
		return cmp.Or(cmp.Compare(far[a].clauses, far[b].clauses), cmp.Compare(far[a].gap, far[b].gap))
	})
}

// A demand is a comparison with the machine's side on the left and the job's on the right.
type demand = comparison

// demand reads a clause as one. Mine says that the clause is the machine's.
func (p pair) demand(c Clause, mine bool) (demand, bool) {
	readsMachine := func(expr *classad.Expr) bool {
		uses, _ := p.uses(expr)
		return slices.ContainsFunc(uses, func(u use) bool { return u.own == mine })
	}
	readsJob := func(expr *classad.Expr) bool {
		uses, _ := p.uses(expr)
		return slices.ContainsFunc(uses, func(u use) bool { return u.own != mine })
	}
	d, ok := compare(c.Expr)
	if ok && (readsMachine(d.right) || readsJob(d.left)) {
		d = d.flipped()
	}
	if !ok || readsMachine(d.right) || readsJob(d.left) || !mine && !readsMachine(d.left) {
		return demand{}, false
	}
	return d, true
}

// met returns the value for the job's side that is nearest to failing, given the machine's.
func (d demand) met(has classad.Value) (classad.Value, bool) {
	number, isNumber := has.AsReal()
	if ref, ok := reference(d.left); ok && isNumber && ref.Name.String() == "disk" && d.operator[0] == '>' {
		return classad.Int(int64(number * 0.9)), true // what is free changes by the second
	}
	switch d.operator {
	case ">":
		return classad.Int(int64(math.Ceil(number)) - 1), isNumber
	case "<":
		return classad.Int(int64(math.Floor(number)) + 1), isNumber
	case ">=", "<=":
		return has, isNumber
	case "==", "=?=":
		return has, isNumber || has.Kind() == classad.StringKind
	}
	return has, false
}

// run removes one obstacle after another, and reports whether the machine would then run the job.
func (r *repair) run() bool {
	const mostEdits = 8
	for range mostEdits {
		if r.machine.runs(r.ad, r.machine.whole, r.Now) {
			return len(r.changes) > 0
		}
		slot := r.machine.whole
		if match.Fits(r.ad, slot, r.Now) {
			if r.enlarge() {
				continue
			}
			slot = r.machine.carve(r.ad, slot, r.Now)
		}
		switch jobs, machines := r.machine.obstacles(r.ad, Split(r.ad, "Requirements"), slot, r.Now); {
		case len(jobs) > 0 && (impliedBy(jobs[0].Expr.String()) == namesURL || runtimeOf(jobs[0]) != nil):
			return false // without the clause it would start, only to be held
		case len(jobs) > 0 && r.acceptAnyGPU(jobs[0], slot):
		case len(jobs) > 0:
			r.relax(jobs[0], pair{r.ad, slot, r.Now})
		case len(machines) == 0 || !r.comply(machines[0], pair{slot, r.ad, r.Now}):
			return false
		}
	}
	return false
}

// relax makes one of the job's clauses true: by a value, by a name, or else by doing without it.
func (r *repair) relax(c Clause, p pair) {
	if d, ok := p.demand(c, false); ok {
		value, ok := d.met(p.eval(d.left))
		if ref, isRef := reference(d.right); ok && isRef && r.set(ref.Spelling, value) {
			return
		}
		if _, constant := d.right.Constant(); ok && constant && r.rewrite(c, p, "("+d.left.String()+") "+d.operator+" "+classad.Literal(value).String()) {
			return
		}
	}
	if text := p.quoted(c); text != "" && r.rewrite(c, p, text) {
		return
	}
	if missing, meant := r.unknownAttribute(c); meant != "" && r.rewrite(c, p, rename(c.Expr.String(), missing, meant)) {
		return
	}
	if ref, ok := reference(c.Expr); ok && ownedBy(r.ad, ref) && r.set(ref.Spelling, classad.Bool(true)) {
		return
	}
	if resource, ok := strings.CutPrefix(impliedBy(c.Expr.String()), "request_"); ok && p.target.Get(resource) == nil {
		r.ad.Set("Request"+resource, classad.Literal(classad.Int(0)))
	}
	r.replace(c, "true")
	r.changes = append(r.changes, "do without "+show(c.Expr))
}

func (r *repair) rewrite(c Clause, p pair, text string) bool {
	expr, err := classad.Parse(text)
	if d, ok := compare(expr); ok {
		if _, plain := reference(d.left); plain {
			expr, err = classad.Parse(d.left.String() + " " + d.operator + " " + d.right.String())
		}
	}
	if err != nil || !p.eval(expr).IsTrue() {
		return false
	}
	r.replace(c, expr.String())
	r.changes = append(r.changes, "require "+show(expr)+" instead")
	return true
}

func (r *repair) replace(c Clause, text string) {
	whole := r.ad.Get(c.attribute()).String()
	if expr, err := classad.Parse(whole[:c.from] + text + whole[c.to:]); err == nil {
		r.ad.Set(c.attribute(), expr)
	}
}

// comply gives the job what one of the machine's clauses wants of it.
func (r *repair) comply(c Clause, p pair) bool {
	if ref, ok := reference(c.Expr); ok {
		return !ownedBy(p.my, ref) && r.set(ref.Spelling, classad.Bool(true))
	}
	d, ok := p.demand(c, true)
	if !ok {
		return false
	}
	value, ok := d.met(p.eval(d.left))
	ref, isRef := reference(d.right)
	return ok && isRef && r.set(ref.Spelling, value)
}

// recorded lists the attributes that say who a job belongs to or what it has done, and are not for its user to choose.
var recorded = []string{
	"owner", "user", "osuser", "clusterid", "procid", "qdate", "jobstatus", "jobuniverse", "globaljobid", "enteredcurrentstatus", "acctgroup",
	"accountinggroup", "imagesize", "diskusage", "memoryusage", "numjobstarts", "jobruncount", "filesystemdomain",
}

func (r *repair) set(attribute string, value classad.Value) bool {
	amount, isNumber := value.AsReal()
	resource, isRequest := strings.CutPrefix(attribute, "Request")
	if slices.Contains(recorded, strings.ToLower(attribute)) || !job.IsName(attribute) || isRequest && isNumber && amount < 0 {
		return false
	}
	if r.ad.SetValue(attribute, value); isRequest {
		attribute = "request_" + strings.ToLower(resource)
	}
	r.changes = append(r.changes, "set "+attribute+" to "+showValue(value))
	return true
}

// enlarge raises the requests as little as it takes for the job's own slot to suit it.
func (r *repair) enlarge() bool {
	trial, requests := r.ad.Child(), []string{"Cpus", "Memory", "Disk"}
	fitsWith := func(resource string, amount int64) bool {
		trial.SetValue("Request"+resource, classad.Int(amount))
		return r.machine.runs(trial, r.machine.whole, r.Now)
	}
	fits := false
	for _, resource := range requests {
		fits = fitsWith(resource, job.Of(r.machine.whole).Int(resource))
	}
	if !fits {
		return false
	}
	for _, resource := range requests {
		asked := job.Attributes{My: r.ad, Target: r.machine.whole, Now: r.Now}.Int("Request" + resource)
		more := sort.Search(int(job.Of(r.machine.whole).Int(resource)-asked), func(more int) bool { return fitsWith(resource, asked+int64(more)) })
		if fitsWith(resource, asked+int64(more)); more > 0 {
			r.set("Request"+resource, job.Of(r.machine.carve(trial, r.machine.whole, r.Now)).Value(resource))
		}
	}
	return true
}

// unknownAttribute returns one that a clause looks for and that no machine has, and the nearest name that they do have.
func (in *inquiry) unknownAttribute(c Clause) (missing, meant string) {
	const mostConsulted = 64
	machines := in.Pool.Machines
	uses, _ := pair{my: in.Job}.uses(c.Expr)
	for _, u := range uses {
		if u.own || slices.ContainsFunc(machines, func(m *Machine) bool { return m.whole.Get(u.name) != nil }) {
			continue
		}
		meant, _ = source.Nearest(u.name, func(yield func(string) bool) {
			for _, m := range machines[:min(len(machines), mostConsulted)] {
				for name := range m.whole.All() {
					if !yield(name) {
						return
					}
				}
			}
		})
		return u.name, meant
	}
	return "", ""
}

// quoted returns a clause such as Machine == bench with the quotes that would make it true, or "".
func (p pair) quoted(c Clause) string {
	d, ok := compare(c.Expr)
	if !ok || d.operator != "==" && d.operator != "=?=" {
		return ""
	}
	ref, ok := reference(d.right)
	if !ok || !p.eval(d.right).IsUndefined() {
		return ""
	}
	if text, ok := p.eval(d.left).AsString(); ok && strings.EqualFold(text, ref.Spelling) {
		return d.left.String() + " " + d.operator + " " + classad.Literal(classad.String(text)).String()
	}
	return ""
}

// rename replaces an attribute's name wherever it stands outside quotes.
func rename(text, old, to string) string {
	partOfName := func(i int) bool { return i >= 0 && i < len(text) && job.IsName("a"+text[i:i+1]) }
	var renamed strings.Builder
	from := 0
	for i := range job.Unquoted(text) {
		if strings.HasPrefix(text[i:], old) && !partOfName(i-1) && !partOfName(i+len(old)) {
			renamed.WriteString(text[from:i] + to)
			from = i + len(old)
		}
	}
	return renamed.String() + text[from:]
}
