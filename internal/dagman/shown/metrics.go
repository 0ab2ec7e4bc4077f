package shown

import (
	"fmt"
	"io"
	"strconv"
	"strings"
	"time"

	"github.com/kuntur-htc/kuntur/internal/dagman/engine"
	"github.com/kuntur-htc/kuntur/internal/lang/dag"
	"github.com/kuntur-htc/kuntur/internal/version"
)

// Metrics is what the metrics file says beyond the nodes' states.
type Metrics struct {
	Version      int // 1 or 2
	Graph        bool
	Began        time.Time
	Self, Parent int // clusters, or 0
	Rescue       int // the number of the rescue file that the run began with, or 0
}

// A tally counts the nodes of one sort. Those that were done before the run have neither failed nor succeeded in it.
type tally struct{ all, failed, succeeded int }

func (s *Snapshot) tallies() (plain, subDAGs, services tally) {
	for id, n := range s.nodes {
		spec, t := &s.DAG.Nodes[id], &plain
		if spec.SubDAG {
			t = &subDAGs
		} else if spec.Kind == dag.Service {
			t = &services
		}
		if t.all++; n.state == engine.Failed {
			t.failed++
		} else if n.state == engine.Done && !spec.Done {
			t.succeeded++
		}
	}
	return plain, subDAGs, services
}

// object is JSON in HTCondor's layout, which scripts search by the line.
type object []string

func (o *object) add(key string, value any) { *o = append(*o, fmt.Sprintf("    %q:%v", key, value)) }

func (o *object) seconds(key string, milliseconds int64) {
	o.add(key, strconv.FormatFloat(float64(milliseconds)/1000, 'f', 3, 64))
}

func (o *object) cluster(key string, id int) {
	if id == 0 {
		o.add(key, `""`)
	} else {
		o.add(key, strconv.Quote(strconv.Itoa(id)))
	}
}

func (o *object) tally(key string, t tally) {
	o.add(key, t.all)
	o.add(key+"_failed", t.failed)
	o.add(key+"_succeeded", t.succeeded)
}

// WriteMetrics sums up a DAG that has ended.
func (s *Snapshot) WriteMetrics(w io.Writer, m Metrics) error {
	var o object
	o.add("client", `"condor_dagman"`)
	o.add("version", strconv.Quote(version.Dialect))
	if o.add("type", `"metrics"`); m.Version > 1 {
		o.add("metrics_version", 2)
	}
	o.seconds("start_time", m.Began.UnixMilli())
	o.seconds("end_time", s.Time.UnixMilli())
	o.seconds("duration", s.Time.UnixMilli()-m.Began.UnixMilli())
	o.add("exitcode", s.End.Exit)
	o.cluster("dagman_id", m.Self)
	o.cluster("parent_dagman_id", m.Parent)
	o.add("rescue_dag_number", m.Rescue)
	plain, subDAGs, services := s.tallies()
	if run := plain.failed + plain.succeeded + subDAGs.failed + subDAGs.succeeded; m.Version > 1 {
		_, final := s.DAG.Special(dag.Final)
		_, provisioner := s.DAG.Special(dag.Provisioner)
		o.add("has_final_node", final)
		o.tally("nodes", plain)
		o.tally("dag_nodes", subDAGs)
		o.add("provisioner_nodes", map[bool]int{true: 1}[provisioner])
		o.tally("service_nodes", services)
		o.add("total_nodes", len(s.nodes))
		o.add("total_nodes_run", run+services.failed+services.succeeded)
		c := s.Counts
		o.add("jobs_submitted", c.Submitted)
		o.add("jobs_succeeded", c.Succeeded)
		o.add("jobs_failed", c.Submitted-c.Succeeded-c.Idle-c.Running-c.Held)
	} else {
		o.tally("jobs", plain)
		o.tally("dag_jobs", subDAGs)
		o.add("total_jobs", plain.all+subDAGs.all)
		o.add("total_jobs_run", run)
	}
	if m.Graph {
		shape := s.DAG.Shape(false)
		o.add("graph_height", len(shape.Widths))
		o.add("graph_width", shape.Width())
		o.add("graph_num_edges", shape.Edges)
		o.add("graph_num_vertices", plain.all+subDAGs.all)
	}
	o.add("DagStatus", int(s.Status))
	_, err := fmt.Fprintf(w, "{\n%s\n}\n", strings.Join(o, ",\n"))
	return err
}
