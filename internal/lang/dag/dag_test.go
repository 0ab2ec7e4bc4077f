package dag

import (
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"
)

// load reads files whose lines are parted by " / ". Each after the first starts with its name and a colon.
func load(text string, others ...string) (*DAG, error) {
	files := map[string]string{"w.dag": text}
	for _, other := range others {
		name, text, _ := strings.Cut(other, ": ")
		files[name] = text
	}
	return Load([]string{"w.dag"}, Options{Read: func(path string) (string, error) {
		if text, ok := files[filepath.ToSlash(path)]; ok {
			return strings.ReplaceAll(text, " / ", "\r\n"), nil
		}
		return "", &fs.PathError{Path: path, Err: fs.ErrNotExist}
	}})
}

// outline lists each node with its parents, and with what is not usual about it.
func outline(d *DAG) string {
	var nodes []string
	for id, n := range d.Nodes {
		var parents []string
		for parent := range d.Parents(ID(id)) {
			parents = append(parents, d.Nodes[parent].Name)
		}
		var text strings.Builder
		text.WriteString(n.Name)
		for _, part := range []struct {
			has  bool
			text any
		}{
			{parents != nil, "<" + strings.Join(parents, ",")}, {n.Submit != "s" && n.Inline == nil, " " + n.Submit}, {n.Dir != "", " in " + n.Dir},
			{n.Noop, " noop"}, {n.Done, " done"}, {n.Retries > 0, fmt.Sprint(" x", n.Retries)}, {n.Vars != nil, n.Vars},
			{n.Category > 0, d.Categories[n.Category]}, {n.SavePoint != "", " " + n.SavePoint},
		} {
			if part.has {
				fmt.Fprint(&text, part.text)
			}
		}
		if n.Inline != nil {
			fmt.Fprintf(&text, " %q", strings.TrimSpace(n.Inline.Text))
		}
		if script := n.Scripts[Pre]; script != nil {
			fmt.Fprintf(&text, " %q", script.Argv)
		}
		nodes = append(nodes, text.String())
	}
	return strings.Join(nodes, "; ")
}

func TestWhatFilesMean(t *testing.T) {
	const pair = "p.dag: JOB in s / JOB out s DIR d / PARENT in CHILD out / RETRY ALL_NODES 2"
	for _, c := range [][]string{
		{"a; b<a", "parent a child b /  / # both come later / job a s / Node b s"},
		{"a; b; c<a,b; d<a,b", "JOB a s / JOB b s / JOB c s / JOB d s / PARENT a \\ / # between /  b CHILD c\td"},
		{"é my file.sub in my dir noop done", `JOB é "my file.sub" dir 'my dir' NOOP DONE`},
		{`a in d "x = {1}"; b "y = 2"; c "y = 2"`, "JOB a { /  x = {1} / } DIR d / JOB b shared / SUBMIT_DESCRIPTION shared @=end / y = 2 / @end / JOB c shared"},
		{"a x3; b x1; f", "JOB a s / JOB b s / FINAL f s / RETRY a 9 / RETRY all_nodes 3 / RETRY b 1"},
		{`a[{x 1 0} {+Y "\ 2}]; b[{x 1 0} {z  0}]`, `JOB a s / JOB b s / VARS ALL_NODES x="1" / VARS a APPEND +Y = "\"\\" / VARS b z=""`},
		{`a ["my script" "$JOB" "#1"]`, `JOB a s / SCRIPT DEFER 4 1 DEBUG log ALL pre a "my script" $JOB #1`},
		{`a in U:\; b in \\host\share\; c in d`, `JOB a s DIR U:\ / JOB b s DIR \\host\share\ / JOB c s\ / DIR d`},
		{"p+in in x x2; p+out<p+in in x/d x2; z<p+out", "SPLICE p ../p.dag DIR x / JOB z s / PARENT p CHILD z", pair},
		{"p+in x2; p+out<p+in in d x2; z x7", "SPLICE p p.dag / JOB z s / RETRY ALL_NODES 7", pair},
		{"p+a{p+c 1}; p+b{+g 5}", "SPLICE p c.dag / MAXJOBS +g 5", "c.dag: JOB a s / JOB b s / CATEGORY a c / CATEGORY b +g / MAXJOBS c 1 / MAXJOBS +g 2"},
		{"p+a; p+b; q+a<p+b; q+b<p+a", "SPLICE p c.dag / SPLICE q c.dag / CONNECT p q", "c.dag: JOB a s / JOB b s / PIN_OUT a 1 / PIN_OUT b 2 / PIN_IN b 1 / PIN_IN a 2"},
		{"a save_files/a-w.dag.save; b ./here", "JOB a s / JOB b s / SAVE_POINT_FILE a / SAVE_POINT_FILE b ./here"},
	} {
		d, err := load(c[1], c[2:]...)
		if err != nil {
			t.Errorf("%s: %v", c[1], err)
		} else if got := outline(d); got != c[0] && filepath.ToSlash(got) != c[0] {
			t.Errorf("%s\nmeans %s\nwant  %s", c[1], got, c[0])
		}
	}
}

func TestMistakesHaveTheirPlace(t *testing.T) {
	for _, c := range [][]string{
		{`w.dag:2: node "algin" is not defined; did you mean "align" (line 1)?`, "JOB align s / PARENT algin CHILD align"},
		{"w.dag:6: the dependencies form a cycle: b -> c -> b", "JOB a s / JOB b s / JOB c s / PARENT a CHILD b / PARENT b CHILD c / PARENT c CHILD b"},
		{"w.dag:2: the dependencies form a cycle: a -> a", "JOB a s / WEAK PARENT a CHILD a"},
		{"w.dag:1: \"RETYR\" is not a DAG command; did you mean RETRY?\nw.dag:2: the file is missing", "RETYR a 2 / JOB b"},
		{"w.dag:2: node a is defined already, at w.dag:1", "JOB a s / JOB a t"},
		{"w.dag:1: the name a+b has a +", "JOB a+b s"},
		{"w.dag:1: the description is never closed", "JOB a { / executable = x"},
		{"w.dag:1: a comment cannot follow a command", "JOB a s # first"},
		{"w.dag:2: CHILD is missing", "JOB a s / PARENT a"},
		{"w.dag:2: the value “1” is not between straight double quotes", "JOB a s / VARS a x=“1”"},
		{`w.dag:2: the value "1\" lacks its closing quote`, `JOB a s / VARS a x="1\"`},
		{"w.dag:2: the number of retries must be at least 0", "JOB a s / RETRY a -1"},
		{"w.dag:3: f is a FINAL, PROVISIONER or SERVICE node", "JOB a s / FINAL f s / PARENT a CHILD f"},
		{"w.dag:2: a DAG has only one such node", "FINAL f s / FINAL g s"},
		{"w.dag:2: p is a splice, and not a node", "SPLICE p p.dag / RETRY p 1", "p.dag: JOB a s"},
		{"w.dag:3: the splice p has no nodes", "SPLICE p p.dag / JOB a s / PARENT a CHILD p", "p.dag: # none"},
		{"i.dag:1: the files include each other without end: w.dag -> i.dag -> w.dag", "INCLUDE i.dag", "i.dag: SPLICE x w.dag"},
		{"w.dag:1: cannot read absent: file does not exist", "INCLUDE absent"},
		{"w.dag:1: \"executable\" is not a DAG command; a line of a submit file", "executable = x"},
		{"w.dag:2: a DAG has only one configuration file", "CONFIG a / CONFIG b"},
		{"w.dag:1: this DAG is marked with REJECT", "REJECT"},
	} {
		if _, err := load(c[1], c[2:]...); err == nil || !strings.HasPrefix(err.Error(), c[0]) {
			t.Errorf("%s\nsays %v\nwant %s", c[1], err, c[0])
		}
	}
}

func TestFilesThatDoubleAtEachLevelAreRefused(t *testing.T) {
	var files []string
	for level := range 60 {
		files = append(files, fmt.Sprintf("%d: INCLUDE %d / INCLUDE %[2]d", level, level+1))
	}
	if _, err := load("INCLUDE 0", append(files, "60: # the end")...); err == nil || !strings.Contains(err.Error(), "lines in all") {
		t.Errorf("got %v", err)
	}
}

func chain(nodes int) string {
	var text strings.Builder
	for i := range nodes {
		fmt.Fprintf(&text, "JOB node%d node.sub\nVARS node%[1]d sample=\"sample%[1]d\"\n", i)
	}
	for i := 1; i < nodes; i++ {
		fmt.Fprintf(&text, "PARENT node%d CHILD node%d\n", i-1, i)
	}
	return text.String()
}

func TestALongCycleIsShownByItsEnds(t *testing.T) {
	_, err := load(chain(100_000) + "PARENT node99999 CHILD node0")
	if err == nil || !strings.Contains(err.Error(), "node9 -> (99981 more) -> node99991") {
		t.Errorf("got %.300v", err)
	}
}

// A graph has an order just when no cycle is reported, and a reported cycle follows its edges.
func TestCyclesAreFoundAndReal(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		const nodes = 8
		text, edges := "", map[string]bool{}
		for i := range nodes {
			text += fmt.Sprintf("JOB %d s\n", i)
		}
		side := rapid.SliceOfN(rapid.IntRange(0, nodes-1), 1, 3)
		for range rapid.IntRange(0, 4).Draw(t, "lines") {
			parents, children := side.Draw(t, "parents"), side.Draw(t, "children")
			text += strings.NewReplacer("[", "", "]", "").Replace(fmt.Sprintln("PARENT", parents, "CHILD", children))
			for _, parent := range parents {
				for _, child := range children {
					edges[fmt.Sprint(parent, child)] = true
				}
			}
		}
		d, err := load(text)
		if err == nil {
			order := d.Ordered()
			for i, early := range order {
				if len(order) != nodes || slices.ContainsFunc(order[i:], func(late ID) bool { return edges[fmt.Sprint(late, early)] }) {
					t.Fatalf("the order is %v", order)
				}
			}
			return
		}
		_, path, _ := strings.Cut(strings.TrimSuffix(err.Error(), "; remove one of them"), "cycle: ")
		cycle := strings.Split(path, " -> ")
		for i := range max(len(cycle)-1, 1) {
			if len(cycle) < 2 || cycle[0] != cycle[len(cycle)-1] || !edges[cycle[i]+" "+cycle[i+1]] {
				t.Fatal(err)
			}
		}
	})
}

type evenDone struct{}

func (evenDone) Finished(id ID) bool { return id%2 == 0 }
func (evenDone) Failed(id ID) bool   { return id == 1 }
func (evenDone) RetriesLeft(ID) int  { return 1 }

func FuzzWhatLoadsCanBeResumed(f *testing.F) {
	for _, seed := range []string{
		"JOB a s / JOB b { / x / } / RETRY b 3 UNLESS-EXIT 2 / PARENT a CHILD b", `JOB a s / VARS a x="\\" y="2"`, "SPLICE p p.dag / JOB z s / PARENT p CHILD z",
		"JOB a s / SCRIPT DEFER 1 1 POST a x / TOLERANCE a 5% WAIT / ABORT-DAG-ON a 1 RETURN 2", "ENV SET |a=1 / DOT x UPDATE / NODE_STATUS_FILE s 5", "CONNECT a b",
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		d, err := load(text, "p.dag: JOB a s / PIN_IN a 1 / PIN_OUT a 1")
		if err != nil {
			return
		}
		var rescue strings.Builder
		if err := d.WriteRescue(&rescue, time.Time{}, evenDone{}); err != nil {
			t.Fatal(err)
		}
		if err := d.Resume("rescue", rescue.String()); err != nil {
			t.Fatalf("%v\n%s", err, &rescue)
		}
		for id, node := range d.Nodes {
			if id%2 == 0 && node.Kind == Work && !node.Done {
				t.Errorf("%q is not done by\n%s", node.Name, &rescue)
			}
		}
	})
}

// BenchmarkLoad shows that time and memory follow the size of the text.
func BenchmarkLoad(b *testing.B) {
	var wide strings.Builder
	for _, side := range []string{"PARENT", "CHILD"} {
		wide.WriteString(" " + side)
		for i := range 10_000 {
			fmt.Fprint(&wide, " ", side[:1], i)
		}
	}
	for i := range 10_000 {
		fmt.Fprintf(&wide, "\nJOB P%d s\nJOB C%[1]d s", i)
	}
	for _, c := range [][2]string{{"10000 parents of 10000", wide.String()}, {"chain of 100000", chain(100_000)}, {"chain of 1000000", chain(1_000_000)}} {
		b.Run(c[0], func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				if _, err := Load([]string{"w.dag"}, Options{Read: func(string) (string, error) { return c[1], nil }}); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
