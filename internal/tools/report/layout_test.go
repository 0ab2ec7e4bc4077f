package report

import (
	"bufio"
	"fmt"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/kuntur-htc/kuntur/classad"
)

const (
	firstAd = `[ClusterId = 12; ProcId = 0; Owner = "alice"; JobStatus = 2; JobUniverse = 9; Load = 0.5; Cmd = "/bin/sleep"; Args = "60";
		ServerTime = 9000; ShadowBday = 5000; RemoteUserCpu = 250.0; CommittedTime = 400; ImageSize = 25000; TransferringInput = true;
		JobBatchName = "night"; DAGManJobId = 7; DAGNodeName = "A"; GridJobStatus = 2; L = {"b", "a", "b", 3};
		GridResource = "condor ce.test cm.test"; GridJobId = "condor ce.test cm.test 55.0";
		State = "Claimed"; Activity = "Busy"; MyCurrentTime = 100; LastHeardFrom = 160; Arch = "X86_64"; OpSys = "LINUX"; OpSysAndVer = "Debian12"]`
	secondAd = `[ClusterId = 1345; ProcId = 11; Owner = "bartholomew"]`
)

func laidOut(text string, ads ...string) (string, error) {
	layout, err := ParseLayout("f", text)
	if err != nil {
		return "", err
	}
	var printed strings.Builder
	out := bufio.NewWriter(&printed)
	printer := (&Output{layout: layout, Title: "title\n"}).Printer(out)
	for _, text := range ads {
		ad, err := classad.ParseAd(text)
		if err != nil {
			return "", err
		}
		if layout.Where == nil || classad.Eval(layout.Where, ad).IsTrue() {
			printer.Add(ad)
		}
	}
	err = printer.Close()
	out.Flush()
	return printed.String(), err
}

func TestLayouts(t *testing.T) {
	for text, want := range map[string]string{
		"# note\r\n\r\nSELECT\r\n\tOwner\r\nProcId + 1 AS 'P 1'\r\n":                                               "title\nOwner       P 1\nalice       1  \nbartholomew 12 \n",
		"SELECT NOHEADER\rProcId PRINTF <%03d>":                                                                    "title\n <000>\n <011>\n",
		"SELECT BARE\nOwner WIDTH 7\nOwner WIDTH -7\nOwner WIDTH 7 FIT":                                            "  alice alice     alice\nbarthol barthol bartholomew\n",
		"SELECT BARE\nOwner RIGHT\nOwner WIDTH 6 LEFT":                                                             "      alice alice \nbartholomew bartho\n",
		"SELECT BARE\nLoad WIDTH 5 OR ?\nLoad WIDTH 5 PRINTF %.2f OR --":                                           "  0.5  0.50\n    ? [---]\n",
		"SELECT BARE\nClusterId WIDTH 4\nProcId NOPREFIX PRINTF .%-2d AS p":                                        "  12.0 \n1345.11\n",
		"SELECT BARE\nstrcat(Owner, \" AS \\\" OR \") WIDTH -14":                                                   "alice AS \" OR \nbartholomew AS\n",
		"SELECT NOTITLE LABEL SEPARATOR :\nProcId AS P\nOwner":                                                     "P:0 Owner:alice\nP:11 Owner:bartholomew\n",
		"SELECT BARE RECORDPREFIX { RECORDSUFFIX '}\\t' FIELDPREFIX < FIELDSUFFIX >\n1\n2 NOSUFFIX\n3\n4 NOPREFIX": "{1><2<3>4}\t{1><2<3>4}\t",
		"SELECT BARE\nProcId AS P\nWHERE ProcId < 5 ||\n ProcId > 5\nAND Owner != \"alice\"":                       "11\n",
		"SELECT BARE\nProcId AS P\nGROUP BY\n true\n Owner DESCENDING":                                             "11\n0 \n",
	} {
		if got, err := laidOut(text, firstAd, secondAd); got != want || err != nil {
			t.Errorf("%q: got %q, %v; want %q", text, got, err, want)
		}
	}
}

func TestFunctions(t *testing.T) {
	date := func(seconds int64) string {
		when := time.Unix(seconds, 0)
		return fmt.Sprintf("%d/%-2d %s", when.Month(), when.Day(), when.Format("15:04"))
	}
	cases := map[string][2]string{ // the column's expression, and the text
		"ACTIVITY_CODE": {"X", "Cb"}, "ACTIVITY_TIME": {"40", "0+00:01:00"}, "BATCH_NAME": {"X", "night"},
		"BUFFER_IO_MISC": {"X", "transfer=in"}, "CONDOR_PLATFORM": {`"$CondorPlatform: X86_64-Ubuntu_22.04 $"`, "x86_64_Ubuntu_22"},
		"CONDOR_VERSION": {`"$CondorVersion: 25.7.2 2026-01-01 BuildID: 123 $"`, "25.7.2.123"}, "CPU_TIME": {"X", "0+01:06:40"},
		"CPU_UTIL": {"X", "62.5"}, "DAG_OWNER": {"X", "A"}, "DATE": {"1700000000", date(1700000000)}, "DUE_DATE": {"200", date(360)},
		"ELAPSED_TIME": {"40", "0+00:02:00"}, "GRID_JOB_ID": {"X", "55.0"}, "GRID_RESOURCE": {"X", "condor->cm.test ce.test"},
		"GRID_STATUS": {"X", "RUNNING"}, "JOB_COMMAND": {"X", "/bin/sleep 60"}, "JOB_DESCRIPTION": {"X", "sleep 60"},
		"JOB_FACTORY_MODE": {"-1", "Errs"}, "JOB_ID": {"X", "12.0"}, "JOB_STATUS": {"X", "<"}, "JOB_STATUS_RAW": {"8", "Unk"},
		"JOB_UNIVERSE": {"5", "Vanilla"}, "LOAD_AVG": {"Load", "0.500"}, "MEMBER_COUNT": {`"x, y z"`, "3"}, "MEMORY_USAGE": {"X", "24.4"},
		"OWNER": {"X", "alice"}, "PLATFORM": {"X", "x64/Debian12"}, "QDATE": {"86400", date(86400)}, "READABLE_BYTES": {"1024", "1024.0 B"},
		"READABLE_KB": {"1536", "1.5 MB"}, "READABLE_MB": {"1700000000", "1621.2 TB"}, "REMOTE_HOST": {"X", "condor ce.test cm.test"},
		"RUNTIME": {"61.9", "0+00:01:01"}, "STRINGS_FROM_LIST": {"L", "b, a, b"}, "TIME": {"90000", "1+01:00:00"}, "UNIQUE": {"L", "3, a, b"},
	}
	for _, f := range functions() {
		c := cases[f.name]
		if got, err := laidOut("SELECT BARE\n"+c[0]+" PRINTAS "+f.name, firstAd); strings.TrimSpace(got) != c[1] || err != nil {
			t.Errorf("%s of %s: got %q, %v; want %q", f.name, c[0], got, err, c[1])
		}
	}
}

func TestEveryMistakeInALayoutIsNamed(t *testing.T) {
	_, err := ParseLayout("f", "SELECT NOHEADRE\n1 +\nA as B\nA WIDTH wide\nA PRINTAS DAET\nA AS 'open\nA AS\nA OR x\nA PRINTF %d%d\n"+
		"WHERE (\nGROUP A\nSUMMARY LONG\nA\nSELECT\n")
	for _, want := range []string{
		"f:1: \"NOHEADRE\" is not an option of SELECT; did you mean NOHEADER?", `f:2: "1 +" is not`, "f:3: \"A as B\" is not an expression; write the keyword AS in capitals",
		"f:4: WIDTH takes", "f:5: \"DAET\" is not a function", "f:6: the string after AS has no closing '", "f:7: AS needs", "f:8: OR takes",
		"f:9: a format takes one value", `f:10: "(" is not`, "f:11: GROUP needs BY", "f:12: SUMMARY takes", "f:13: nothing but", "f:14: the file has a second SELECT",
	} {
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("no %s in:\n%v", want, err)
		}
	}
	for text, want := range map[string]string{"# only this\n": "is empty", "\nselect\nA": "f:2: a print-format file starts with SELECT"} {
		if _, err := ParseLayout("f", text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %s", text, err, want)
		}
	}
}

func TestFieldsReadBack(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		expr := rapid.SampledFrom([]string{"Width", "A + 1", `strcat(A, " AS ", "\" OR ")`, "LEFT"}).Draw(t, "expression")
		heading, width := rapid.StringMatching(`[^'\\\n\r]*`).Draw(t, "heading"), rapid.IntRange(-99, 99).Draw(t, "width")
		options := rapid.Permutation([]string{"AS '" + heading + "'", fmt.Sprint("WIDTH ", width), "NOSUFFIX", "OR ' '"}).Draw(t, "options")
		layout, err := ParseLayout("f", "SELECT\n"+expr+" "+strings.Join(options, " \t"))
		if err != nil {
			t.Fatal(err)
		}
		if f := layout.fields[0]; f.text != expr || f.heading != heading || f.width != max(width, -width) || f.left != (width < 0) || !f.noSuffix || f.or != " " {
			t.Fatalf("got %+v", f)
		}
	})
}

func FuzzLayout(f *testing.F) {
	f.Add("SELECT LABEL SEPARATOR '='\nOwner AS O WIDTH -3 PRINTAS OWNER PRINTF <%s> OR ??\nWHERE true\nGROUP BY L DESCENDING\nSUMMARY")
	f.Add("SELECT UNIQUE\n\"a\\\" AS\" AS \"x\" FIT\nAND")
	f.Fuzz(func(t *testing.T, text string) {
		if _, err := laidOut(text, firstAd, secondAd); err != nil && !strings.HasPrefix(err.Error(), "f:") {
			t.Errorf("an error without its place: %v", err)
		}
	})
}
