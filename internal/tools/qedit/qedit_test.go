package qedit

import (
	"fmt"
	"strings"
	"testing"

	"github.com/kuntur-htc/kuntur/internal/tools/cli"
)

func TestCommandLines(t *testing.T) {
	for args, want := range map[string]string{
		`6.0 A 1`:                        `[6.0] [] [ A = 1 ]`,
		`6 7.1 A=1 B "x" C a==b`:         `[6 7.1] [] [ A = 1; B = "x"; C = a == b ]`,
		`alice A -1 B 7.1`:               `[] [alice] [ A = -1; B = 7.1 ]`,
		`-constraint X>1 A 1`:            `[] [] X > 1 [ A = 1 ]`,
		`-owner bob -jobids 6.0,7 A=1`:   `[6.0 7] [] Owner == "bob" [ A = 1 ]`,
		`6 -edits -`:                     `[6] [] [ FromFile = 2 ]`,
		`A=1`:                            `name the jobs first`,
		`6.0`:                            `there is nothing to set`,
		`6.0 A`:                          `A has no value`,
		`6.0 +A 1`:                       `"+A" is not an attribute's name`,
		`6.0 A 1+`:                       `the value of A: "1+" is not an expression`,
		`6.0.1 A 1`:                      `"6.0.1" is not a job id`,
		`-jobids , -constraint true A 1`: `-jobids: the list is empty`,
	} {
		action, err := new(options).parse(&cli.Call{Args: strings.Fields(args), Stdin: strings.NewReader("FromFile = 2\n")})
		got := fmt.Sprint(action.IDs, action.Owners)
		if action.Constraint != nil {
			got += " " + action.Constraint.String()
		}
		if got += " " + action.Set.String(); err != nil {
			got = err.Error()
		}
		if !strings.HasPrefix(got, want) {
			t.Errorf("%s: got %s, want %s", args, got, want)
		}
	}
}
