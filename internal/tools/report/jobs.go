package report

import (
	"cmp"
	"strings"

	"github.com/kuntur-htc/kuntur/classad"
	"github.com/kuntur-htc/kuntur/internal/job"
)

// JobID returns one column that holds cluster.proc.
func JobID(layout AdColumn) AdColumn {
	var needs Attrs
	cluster, proc := needs.Add("ClusterId"), needs.Add("ProcId")
	layout.Needs = needs
	layout.Cell = func(dst []byte, ad *classad.Ad) ([]byte, bool) {
		dst, _ = Integer(dst, cluster.Value(ad))
		dst, _ = Integer(append(dst, '.'), proc.Value(ad))
		return dst, true
	}
	return layout
}

// AlignedJobID returns two columns that line job ids up on their dots.
func AlignedJobID() []AdColumn {
	dotted := func(dst []byte, v classad.Value) ([]byte, bool) { return Integer(append(dst, '.'), v) }
	return []AdColumn{
		Of("ClusterId", Integer, AdColumn{Heading: " ID", Width: 4, Right: true, Grow: true}),
		Of("ProcId", dotted, AdColumn{Width: 4, Grow: true, Glued: true}),
	}
}

// Owner returns the OWNER column.
func Owner() AdColumn {
	return Of("Owner", Text, AdColumn{Heading: "OWNER", Width: 14, Truncate: true, Missing: Unknown})
}

// Submitted returns the SUBMITTED column.
func Submitted(missing string) AdColumn {
	return Of("QDate", Date, AdColumn{Heading: "  SUBMITTED", Width: 11, Missing: missing})
}

// JobState returns the ST column: a letter, or an arrow while files move, with "q" if they wait their turn.
func JobState() AdColumn {
	var needs Attrs
	status, queued := needs.Add("JobStatus"), needs.Add("TransferQueued")
	input, output := needs.Add("TransferringInput"), needs.Add("TransferringOutput")
	return AdColumn{Heading: "ST", Width: 2, Needs: needs, Cell: func(dst []byte, ad *classad.Ad) ([]byte, bool) {
		const letters = " IRXCH>S"
		state, mark := status.Int(ad), byte(' ')
		if queued.Value(ad).IsTrue() {
			mark = 'q'
		}
		switch {
		case state == int(job.TransferringOutput) || output.Value(ad).IsTrue():
			return append(dst, mark, '>'), true
		case input.Value(ad).IsTrue():
			return append(dst, '<', mark), true
		case state < 0 || state >= len(letters):
			return dst, false
		}
		return append(dst, letters[state]), true
	}}
}

// Command returns the CMD column: the job's description, or its program without the folder and its arguments.
func Command() AdColumn {
	var needs Attrs
	program, oldArguments, arguments := needs.Add("Cmd"), needs.Add("Args"), needs.Add("Arguments")
	description, matched := needs.Add("JobDescription"), needs.Add("MATCH_EXP_JobDescription")
	return AdColumn{Heading: "CMD", Needs: needs, Cell: func(dst []byte, ad *classad.Ad) ([]byte, bool) {
		if text := cmp.Or(matched.Text(ad), description.Text(ad)); text != "" {
			return append(append(append(dst, '('), text...), ')'), true
		}
		path := program.Text(ad)
		dst = append(dst, path[strings.LastIndexByte(path, '/')+1:]...)
		if text := cmp.Or(arguments.Text(ad), oldArguments.Text(ad)); text != "" {
			dst = append(append(dst, ' '), text...)
		}
		return dst, true
	}}
}

// Universe renders the number of a universe as its name.
func Universe(dst []byte, v classad.Value) ([]byte, bool) {
	names := [...]string{
		"Unknown", "Standard", "Pipe", "Linda", "PVM", "Vanilla", "PVMD",
		"Scheduler", "MPI", "Grid", "Java", "Parallel", "Local", "VM",
	}
	number, ok := v.AsInt()
	if number < 0 || number >= int64(len(names)) {
		number = 0
	}
	return append(dst, names[number]...), ok
}
