package classad

// top returns the outermost ad on one side, which may be nil.
func (ev *evaluator) top(swapped bool) Scope {
	if swapped {
		return ev.env.Target
	}
	return ev.env.My
}

func (ev *evaluator) lookupTop(name Name, swapped bool) (*Expr, place) {
	if scope := ev.top(swapped); scope != nil {
		return scope.Lookup(name), place{swapped: swapped}
	}
	return nil, place{}
}

// lookup searches for a name from the innermost ad outwards, and then in the other ad.
func (ev *evaluator) lookup(name Name, at place) (*Expr, place) {
	for ; at.inside != nil; at = at.inside.outer {
		if e := at.inside.scope.Lookup(name); e != nil {
			return e, at
		}
	}
	if e, at := ev.lookupTop(name, at.swapped); e != nil {
		return e, at
	}
	return ev.lookupTop(name, !at.swapped)
}

// within returns the place of the record's own attributes.
func (r *record) within() place {
	if r.top {
		return r.outer
	}
	return place{inside: r, swapped: r.outer.swapped}
}

func (ev *evaluator) reference(e *Expr, at place) Value {
	var found *Expr
	switch e.form {
	case nameForm:
		var home place
		if found, home = ev.lookup(e.name, at); found == nil {
			return ev.builtIn(e.name, at)
		}
		at = home
	case myForm, rootForm:
		found, at = ev.lookupTop(e.name, at.swapped)
	case targetForm:
		found, at = ev.lookupTop(e.name, !at.swapped)
	default:
		return ev.selectFrom(ev.eval(e.args[0], at), e.name)
	}
	return ev.follow(found, at)
}

// builtIn returns the value of a name that no ad defines.
func (ev *evaluator) builtIn(name Name, at place) Value {
	switch name.String() {
	case "currenttime":
		return Int(ev.now().Unix())
	case "my", "root", "toplevel":
		return ev.adAt(place{swapped: at.swapped})
	case "target", "other":
		return ev.adAt(place{swapped: !at.swapped})
	case "self":
		return ev.adAt(at)
	case "parent":
		if at.inside != nil {
			return ev.adAt(at.inside.outer)
		}
	}
	return Undefined()
}

func (ev *evaluator) adAt(at place) Value {
	if at.inside != nil {
		return recordValue(at.inside)
	}
	if scope := ev.top(at.swapped); scope != nil {
		return recordValue(&record{scope: scope, outer: at, top: true})
	}
	return Undefined()
}

func (ev *evaluator) selectFrom(base Value, name Name) Value {
	switch base.Kind() {
	case AdKind:
		return ev.follow(base.record().scope.Lookup(name), base.record().within())
	case UndefinedKind:
		return base
	default:
		return Error()
	}
}

func (ev *evaluator) subscript(base, key Value) Value {
	switch {
	case base.isError() || key.isError():
		return Error()
	case base.IsUndefined() || key.IsUndefined():
		return Undefined()
	case base.Kind() == AdKind && key.Kind() == StringKind:
		ev.spend(len(key.text()) / bytesPerStep)
		return ev.selectFrom(base, NameOf(key.text()))
	case base.Kind() == ListKind && key.Kind() == IntKind && 0 <= key.number && key.number < int64(base.list().len()):
		return ev.item(base.list(), int(key.number))
	}
	return Error()
}
