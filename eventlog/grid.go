package eventlog

// GridSubmit says that a grid resource has accepted the job.
type GridSubmit struct{ Resource, JobID string }

// GridResourceDown says that the job's grid resource does not answer.
type GridResourceDown struct{ Resource string }

// GridResourceUp says that the job's grid resource answers again.
type GridResourceUp struct{ Resource string }

// Type returns [TypeGridSubmit].
func (GridSubmit) Type() Type { return TypeGridSubmit }

// Type returns [TypeGridResourceDown].
func (GridResourceDown) Type() Type { return TypeGridResourceDown }

// Type returns [TypeGridResourceUp].
func (GridResourceUp) Type() Type { return TypeGridResourceUp }

func (g GridSubmit) appendText(b []byte) []byte {
	return appendLine(appendLine(b, "Job submitted to grid resource\n    GridResource: ", g.Resource), "    GridJobId: ", g.JobID)
}

func (g GridResourceDown) appendText(b []byte) []byte {
	return appendLine(b, "Detected Down Grid Resource\n    GridResource: ", g.Resource)
}

func (g GridResourceUp) appendText(b []byte) []byte {
	return appendLine(b, "Grid Resource Back Up\n    GridResource: ", g.Resource)
}

func (l *lines) grid(kind Type) (Body, bool) {
	l.next()
	resource, ok := l.take("GridResource:")
	id, _ := l.take("GridJobId:")
	return gridBody(kind, resource, id), ok
}

func gridBody(kind Type, resource, id string) Body {
	switch kind {
	case TypeGridResourceUp:
		return GridResourceUp{resource}
	case TypeGridResourceDown:
		return GridResourceDown{resource}
	}
	return GridSubmit{resource, id}
}
