package classad

// currentTime is the attribute that every ad has without saying so.
const currentTime = "currenttime"

// top returns the outermost ad on one side, which may be nil.
func (ev *evaluator) top(swapped bool) Scope {
	if swapped {
		return ev.env.Target
	}
	return ev.env.My
}

// outwards searches for a name from the innermost ad to the outermost on the same side.
func (ev *evaluator) outwards(name Name, at place) (*Expr, place) {
	for ; at.inside != nil; at = at.inside.outer {
		if e := at.inside.scope.Lookup(name); e != nil {
			return e, at
		}
		ev.spend(1)
	}
	if scope := ev.top(at.swapped); scope != nil {
		return scope.Lookup(name), at
	}
	return nil, at
}

// within returns the place of the record's own attributes.
func (r *record) within() place {
	if r.top {
		return r.outer
	}
	return place{inside: r, swapped: r.outer.swapped}
}

// resolve finds the expression that a name leads to, with or without a prefix, and where that lives.
func (ev *evaluator) resolve(e *Expr, at place) (*Expr, place) {
	other := place{swapped: !at.swapped}
	switch e.form {
	case myForm:
		return ev.outwards(e.name, at)
	case targetForm:
		return ev.outwards(e.name, other)
	case rootForm:
		return ev.outwards(e.name, place{swapped: at.swapped})
	default:
		found, home := ev.outwards(e.name, at)
		if found == nil && (at.inside == nil || at.inside.seesTarget) {
			return ev.outwards(e.name, other)
		}
		return found, home
	}
}

func (ev *evaluator) reference(e *Expr, at place) Value {
	if e.form == selectForm {
		return ev.selectFrom(ev.eval(e.args[0], at), e.name)
	}
	found, home := ev.resolve(e, at)
	switch {
	case found != nil:
		return ev.follow(found, home)
	case !e.volatile || e.form == targetForm && ev.top(!at.swapped) == nil:
		return Undefined() // the built-in names are all volatile
	}
	return ev.builtIn(e.name, at)
}

// builtIn returns the value of a name that no ad defines.
func (ev *evaluator) builtIn(name Name, at place) Value {
	switch name.String() {
	case currentTime:
		return Int(ev.now().Unix())
	case "my", "self":
		return ev.adAt(at)
	case "target", "other":
		return ev.adAt(place{swapped: !at.swapped})
	case "root", "toplevel":
		return ev.adAt(place{swapped: at.swapped})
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

// selectFrom is the dot. It looks in the ad and then in those around it, and applies to each element of a list.
func (ev *evaluator) selectFrom(base Value, name Name) Value {
	switch base.Kind() {
	case AdKind:
		found, home := ev.outwards(name, base.record().within())
		if found == nil {
			return ev.builtIn(name, base.record().within())
		}
		return ev.follow(found, home)
	case ListKind:
		var values []Value
		for i := 0; i < base.list().len() && ev.steps >= 0; i++ {
			v := Error()
			if item := ev.item(base.list(), i); item.Kind() != ListKind {
				v = ev.weigh(ev.selectFrom(item, name))
			}
			values = append(values, v)
		}
		return listValue(&list{values: values})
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
	case base.Kind() == AdKind && key.Kind() == StringKind && ev.spend(len(key.text())/bytesPerStep):
		return ev.follow(base.record().scope.Lookup(NameOf(key.text())), base.record().within())
	case base.Kind() == ListKind && key.Kind() == IntKind && 0 <= key.number && key.number < int64(base.list().len()):
		return ev.item(base.list(), int(key.number))
	}
	return Error()
}
