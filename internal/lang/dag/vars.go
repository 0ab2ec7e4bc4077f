package dag

import (
	"slices"
	"strings"
)

func (s *scope) vars(c *command) {
	change, place := s.nodes(c, true), Usual
	if c.takes("PREPEND") {
		place = Prepend
	} else if c.takes("APPEND") {
		place = Append
	}
	if !c.more() {
		c.misused("the macro is missing")
	}
	var vars []Var
	for c.more() && c.rest[0] != '#' {
		vars = append(vars, Var{Name: c.macroName(), Value: c.quoted(), Place: place})
	}
	change(func(n *Node) {
		if n.Vars == nil {
			n.Vars = slices.Clip(vars) // shared, until a node gets more
		} else {
			n.Vars = append(n.Vars, vars...)
		}
	})
}

func (c *command) macroName() string {
	name, _, assigned := strings.Cut(c.rest, "=")
	if !assigned {
		c.misused("%.40q has no =", c.peek())
		return ""
	}
	c.skip(len(name) + 1)
	name = strings.TrimSpace(name)
	bare := strings.TrimPrefix(name, "+")
	if bare == "" || strings.ContainsFunc(bare, func(r rune) bool {
		return r != '_' && r != '.' && (r < '0' || r > '9') && (r|0x20 < 'a' || r|0x20 > 'z')
	}) {
		c.fail("use letters, digits and _", "%.40q cannot be the name of a macro", name)
	} else if len(name) >= len("queue") && strings.EqualFold(name[:len("queue")], "queue") {
		c.fail("", "the name of a macro cannot start with queue")
	}
	return name
}

// quoted reads a value in which a backslash makes a quote or a backslash plain.
func (c *command) quoted() string {
	if !strings.HasPrefix(c.rest, `"`) {
		c.misused(`the value %.40s is not between straight double quotes`, c.peek())
		return ""
	}
	for i, escapes := 1, false; i < len(c.rest); i++ {
		if c.rest[i] == '\\' {
			i, escapes = i+1, true
		} else if value := c.rest[1:i]; c.rest[i] == '"' {
			if c.skip(i + 1); escapes {
				return unescape(value)
			}
			return value
		}
	}
	c.misused("the value %.40s lacks its closing quote", c.rest)
	return ""
}

func unescape(value string) string {
	plain := make([]byte, 0, len(value))
	for i := 0; i < len(value); i++ {
		if value[i] == '\\' && (value[i+1] == '\\' || value[i+1] == '"') {
			i++
		}
		plain = append(plain, value[i])
	}
	return string(plain)
}
