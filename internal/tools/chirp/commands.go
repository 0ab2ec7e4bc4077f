package chirp

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"text/tabwriter"

	"github.com/kuntur-htc/kuntur/classad"
	"github.com/kuntur-htc/kuntur/internal/job"
	"github.com/kuntur-htc/kuntur/internal/lang/source"
	"github.com/kuntur-htc/kuntur/internal/tools/cli"
	"github.com/kuntur-htc/kuntur/internal/transfer/chirp"
	"github.com/kuntur-htc/kuntur/internal/wire"
)

// A command is one row of the table. The names of its operands say what is done with them: see [order.take].
type command struct{ name, flags, operands, help string }

var commands = []command{
	{chirp.Get, "", "NAME", "print an attribute of the job"},
	{chirp.Set, "", "NAME VALUE", "set one to an expression"},
	{chirp.GetDelayed, "", "NAME", "print one, with any update that is waiting"},
	{chirp.SetDelayed, "", "NAME VALUE", "set one soon, without waiting for the access point"},
	{chirp.Log, "", "MESSAGE", "add an event to the job's log"},
	{"phase", "", "PHASE", "set the attribute ChirpPhase, as a delayed update"},
	{"fetch", "", "PATH TO", "copy a file from the access point; TO may be -"},
	{"put", "mode perm", "FROM PATH", "copy a file to it; FROM may be -"},
	{"read", "offset stride", "PATH LENGTH", "print part of a file"},
	{"write", "offset stride", "PATH FROM [MOST]", "write over part of a file"},
	{"remove", "", "PATH", "remove a file"},
	{"rmdir", "r", "PATH", "remove a directory; with -r, all in it too"},
	{"getdir", "l", "PATH", "list a directory; with -l, in detail"},
	{"link", "s", "PATH NEW", "make a hard link"},
	{"readlink", "", "PATH [LENGTH]", "print where a symbolic link leads"},
	{"stat", "", "PATH", "describe a file"},
	{"lstat", "", "PATH", "describe a file or a symbolic link"},
	{"statfs", "", "PATH", "describe its file system"},
	{"access", "", "PATH RWXF", "succeed if it can be read, written, run or found"},
	{"chmod", "", "PATH PERM", "set its permissions"},
	{"chown", "", "PATH UID GID", "set its owner and group"},
	{"lchown", "", "PATH UID GID", "set those of a symbolic link"},
	{"truncate", "", "PATH LENGTH", "set its size"},
	{"utime", "", "PATH ATIME MTIME", "set its times, in Unix seconds"},
	{chirp.WhoAmI, "", "", "print the job's user"},
}

// An order is a request, and what this side does for it.
type order struct {
	*wire.ChirpRequest
	input, output string // local files
	most          int64  // of the input
}

func parse(call *cli.Call) (*order, error) {
	if len(call.Args) == 0 {
		return nil, fmt.Errorf("name a command; see %s -help", call.Name)
	}
	name, words := call.Args[0], call.Args[1:]
	row := slices.IndexFunc(commands, func(c command) bool { return c.name == name })
	if row < 0 {
		return nil, unknown(call, name)
	}
	c, o := commands[row], &order{ChirpRequest: &wire.ChirpRequest{Command: name}, most: math.MaxInt64}
	if name == "put" {
		o.Text, o.Numbers = "wct", []int64{0o777}
	}
	// Only these have flags, so that a value or a message may begin with a dash.
	if c.flags != "" {
		given := words
		words = nil
		syntax := cli.Syntax{Summary: c.help, Operands: c.operands, Flags: o.flags(c), Operand: func(word string) error { words = append(words, word); return nil }}
		if err := syntax.Parse(&cli.Call{Name: call.Name + " " + name, Args: given, Stdout: call.Stdout}); err != nil {
			return nil, err
		}
	}
	operands := strings.Fields(c.operands)
	if len(words) > len(operands) || len(words) < len(operands)-strings.Count(c.operands, "[") {
		return nil, fmt.Errorf("usage: %s %s %s", call.Name, name, c.operands)
	}
	for i, word := range words {
		if err := o.take(strings.Trim(operands[i], "[]"), word); err != nil {
			return nil, fmt.Errorf("%s: %w", name, err)
		}
	}
	return o, nil
}

func unknown(call *cli.Call, name string) error {
	names := make([]string, len(commands))
	for i, c := range commands {
		names[i] = c.name
	}
	switch nearest, ok := source.Nearest(name, slices.Values(names)); {
	case name == "-h" || strings.TrimLeft(name, "-") == "help":
		fmt.Fprintf(call.Stdout, "Usage: %s COMMAND [flags] ...\nReach a job's ad, log and initial directory from inside the job.\n\n", call.Name)
		table := tabwriter.NewWriter(call.Stdout, 0, 0, 2, ' ', 0)
		for _, c := range commands {
			fmt.Fprintf(table, "  %s %s\t%s\n", c.name, c.operands, c.help)
		}
		_ = table.Flush() // there is nowhere left to report a closed standard output
		return cli.Exit(0)
	case name == "whoareyou":
		return errors.New("whoareyou is not supported: an access point has no identity at other hosts to ask about")
	case ok:
		return fmt.Errorf("unknown command %q; did you mean %s?", name, nearest)
	}
	return fmt.Errorf("unknown command %q; see %s -help", name, call.Name)
}

func (o *order) flags(c command) []cli.Flag {
	numbers := func(targets ...*int64) func(cli.Use) error {
		return func(use cli.Use) (err error) {
			for i := 0; i < len(targets) && err == nil; i++ {
				*targets[i], err = number(use.Args[i], 10)
			}
			return err
		}
	}
	return slices.DeleteFunc([]cli.Flag{
		{Name: "mode", Args: "LETTERS", Help: "of w, a (append), t (truncate), c (create) and x (must be new), not wct", Set: cli.Text(&o.Text)},
		{Name: "perm", Args: "PERM", Help: "the permissions of a new file", Set: func(use cli.Use) error { o.Numbers = nil; return o.take("PERM", use.Args[0]) }},
		{Name: "offset", Args: "N", Help: "begin at this byte", Set: numbers(&o.Offset)},
		{Name: "stride", Args: "LENGTH SKIP", Help: "take LENGTH bytes of every SKIP", Set: numbers(&o.StrideLength, &o.StrideSkip)},
		{Name: "r", Help: "remove all that is in it", Set: cli.On(&o.Flag)},
		{Name: "l", Help: "describe each file", Set: cli.On(&o.Flag)},
		{Name: "s", Help: "refused: a job may make no symbolic link", Set: cli.On(&o.Flag)},
	}, func(flag cli.Flag) bool { return !slices.Contains(strings.Fields(c.flags), flag.Name) })
}

func number(word string, base int) (int64, error) {
	n, err := strconv.ParseUint(word, base, 63)
	if err != nil && base == 8 {
		return 0, fmt.Errorf("%q is not a set of permissions such as 644", word)
	} else if err != nil {
		return 0, fmt.Errorf("%q is not a whole number of 0 or more", word)
	}
	return int64(n), nil
}

func (o *order) take(operand, word string) (err error) {
	var n int64
	switch operand {
	case "NAME", "PATH":
		o.Name = word
	case "MESSAGE", "NEW", "RWXF":
		o.Text = word
	case "FROM":
		o.input = word
	case "TO":
		o.output = word
	case "MOST":
		o.most, err = number(word, 10)
	case "PHASE":
		o.Command, o.Name = chirp.SetDelayed, "ChirpPhase"
		return o.take("VALUE", classad.String(word).OldString())
	case "VALUE":
		return o.assign(word)
	case "PERM":
		n, err = number(word, 8)
		o.Numbers = append(o.Numbers, n)
	default:
		n, err = number(word, 10)
		o.Numbers = append(o.Numbers, n)
	}
	return err
}

func (o *order) assign(value string) error {
	expr, err := classad.ParseOld(value)
	if err != nil {
		return fmt.Errorf("%.100q is not an expression: %w; a string needs double quotes, as in '\"text\"'", value, err)
	}
	var set job.Changes
	set.Expr(o.Name, expr)
	o.Text = string(set.Packed())
	if !job.IsName(o.Name) {
		return fmt.Errorf("%.100q is not the name of an attribute", o.Name)
	}
	return nil
}
