package submit

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

// choices holds values for commands whose rules depend on one another.
var choices = map[string][]string{
	"arguments": {"a b", `"a 'b c'"`}, "environment": {"A=1", `"B=2"`}, "getenv": {"HOME", "true"},
	"initialdir": {"sub", "/tmp"}, "input": {"a.txt", "c.txt"}, "output": {"o", "/dev/null"}, "log": {"l", "/l"},
	"universe": {"local", "java", "parallel"}, "docker_image": {"i"}, "transfer_executable": {"false"},
	"should_transfer_files": {"YES", "IF_NEEDED"}, "transfer_input_files": {"tree", "x://y"}, "preserve_relative_paths": {"true"},
	"request_cpus": {"2", "undefined"}, "request_memory": {"1", "2G"}, "request_gpus": {"0", "1"}, "request_dsps": {"0", "1"},
	"gpus_minimum_memory": {"1G"}, "requirements": {"OpSys", "Dsps"}, "hold": {"true"}, "priority": {"1"},
	"kill_sig": {"2"}, "leave_in_queue": {"true"}, "max_retries": {"1"}, "on_exit_hold": {"x"}, "cron_hour": {"1"},
	"nice_user": {"true"}, "starter_log": {"s"}, "checkpoint_exit_code": {"1"},
	"MY.RequestCpus": {"4"}, "MY.RequestFpgas": {"1"}, "MY.Iwd": {`"/tmp"`}, "MY.Args": {`"z"`},
}

// TestIncrementalEqualsFresh checks that a job is the same whichever jobs were built before it.
func TestIncrementalEqualsFresh(t *testing.T) {
	const head = "executable = prog\nmachine_count = 1\nargs = Main\n"
	rapid.Check(t, func(r *rapid.T) {
		names := rapid.SliceOfNDistinct(rapid.SampledFrom(slices.Sorted(maps.Keys(choices))), 1, 8, rapid.ID).Draw(r, "commands")
		statements, rows := head, ""
		var fresh []jobText
		for range rapid.IntRange(2, 5).Draw(r, "jobs") {
			definitions, fields := "", []string{"row"}
			for _, name := range names {
				value := rapid.SampledFrom(append([]string{""}, choices[name]...)).Draw(r, name)
				if name == "arguments" && value == "" {
					value = "Main"
				}
				definitions, fields = definitions+name+" = "+value+"\n", append(fields, value)
			}
			statements, rows = statements+definitions+"queue\n", rows+strings.Join(fields, unitSeparator)+"\n"
			fresh = append(fresh, mustGenerate(t, r, head+definitions+"queue")...)
		}
		for _, file := range []string{statements, head + "queue r," + strings.Join(names, ",") + " from (\n" + rows + ")"} {
			if got := mustGenerate(t, r, file); !slices.EqualFunc(got, fresh, maps.Equal) {
				r.Fatalf("%s\ngave\n%v\nwant\n%v", file, got, fresh)
			}
		}
	})
}

func mustGenerate(t *testing.T, r *rapid.T, file string) []jobText {
	var got recorder
	if _, err := generate(t, file, testHost(), Options{DryRun: true}, &got); err != nil {
		r.Fatalf("%s: %v", file, err)
	}
	return got.jobs
}

func TestPrintThenParseQueue(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		want := queueSyntax{
			count:     rapid.Int64Range(0, 1<<40).Draw(t, "count"),
			variables: rapid.SliceOfN(rapid.StringMatching(`[a-eA-E_][a-z0-9_]{0,3}`), 0, 3).Draw(t, "variables"),
			keyword:   rapid.SampledFrom([]string{"in", "from", "matching"}).Draw(t, "keyword"),
			slice:     slice{rapid.Int().Draw(t, "start"), rapid.Int().Draw(t, "stop"), rapid.IntMin(1).Draw(t, "step"), true},
			operand:   rapid.StringMatching(`[(a-c*][ -~]{0,8}[!-~]`).Draw(t, "operand"),
		}
		separator := rapid.SampledFrom([]string{",", " ", " , ", "\t"}).Draw(t, "separator")
		printed := fmt.Sprintf("%d %s %s [%d:%d:%d] %s", want.count, strings.Join(want.variables, separator),
			strings.ToUpper(want.keyword), want.slice.start, want.slice.stop, want.slice.step, want.operand)
		if got, err := parseQueue(printed); err != nil || fmt.Sprint(got) != fmt.Sprint(want) {
			t.Fatalf("%q gave %+v, %v", printed, got, err)
		}
	})
}

func FuzzSubmit(f *testing.F) {
	for _, seed := range []string{
		"arguments = \"a '$(x)'\"\nenvironment = A=1;B=2\nqueue 2 x,y from [1::2] (\n1,2\n3 4\n)",
		"universe = grid\ngrid_resource = ec2 u\nec2_tag_a = 1\n+A = {1}\nqueue matching files *.txt",
		"request_gpus = 1\nrequest_x1 = 2\ncron_hour = 1-2/3\ntransfer_output_remaps = \"a=b://c\"\nqueue from table(sep=;) t.csv",
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, file string) {
		if lower := strings.ToLower(file); strings.Contains(lower, "|") || strings.Contains(lower, "include") {
			t.Skip("it would run a command or read a real file")
		}
		for _, dry := range []bool{true, false} {
			var got recorder
			_, err := generate(t, "executable = prog\n"+file, testHost(), Options{DryRun: dry, MaxJobs: 20}, &got)
			if err == nil && slices.ContainsFunc(got.jobs, func(j jobText) bool { return j["clusterid"] == "" }) {
				t.Errorf("a job has no cluster: %v", got.jobs)
			}
		}
	})
}

func BenchmarkSubmit(b *testing.B) {
	for _, bench := range []struct{ name, file string }{
		{"one", "arguments = a b\noutput = out\nerror = err\nlog = log\nrequest_memory = 1G\nqueue"},
		{"100k-arguments", "arguments = $(Process)\nqueue 100000"},
		{"100k-sweep", "arguments = \"-n $(n) '$(name)'\"\noutput = out.$(Process)\nerror = err.$(Process)\nrequest_memory = $(n)\nlog = log\n" +
			"queue n,name from (\n" + strings.Repeat("512, salt flats\n1024, high plains\n", 50_000) + ")"},
		{"100k-statements", strings.Repeat("arguments = a\nqueue\narguments = b\nqueue\n", 50_000)},
	} {
		b.Run(bench.name, func(b *testing.B) {
			b.ReportAllocs()
			for host := testHost(); b.Loop(); {
				if _, err := generate(b, "executable = prog\n"+bench.file, host, Options{}, discard{}); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
