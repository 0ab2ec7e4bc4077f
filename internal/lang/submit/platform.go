package submit

import (
	"bytes"
	"path"
	"strings"

	"github.com/kuntur-htc/kuntur/internal/job"
	"github.com/kuntur-htc/kuntur/internal/paths"
	"github.com/kuntur-htc/kuntur/internal/version"
)

// opSysAttributes are those by which requirements choose an operating system.
const opSysAttributes = "OpSys OpSysAndVer OpSysName OpSysLongName OpSysShortName OpSysLegacy"

// A programKind is what the name and the first bytes of an executable say of where it can run.
type programKind uint8

const (
	anyProgram programKind = iota
	windowsProgram
	crlfScript // its #! line ends in a Windows line end
)

// The private cells that hold the name of such an executable until the job's requirements are known.
const (
	windowsProgramCell = private + "windows"
	crlfScriptCell     = private + "crlf"
)

func kindOfProgram(files FileSystem, name string) programKind {
	start, _ := readStart(files, name, 256) // a program may be executable and not readable
	line, _, _ := bytes.Cut(start, []byte("\n"))
	switch extension, script := strings.ToLower(path.Ext(name)), bytes.HasPrefix(line, []byte("#!")); {
	case script && bytes.HasSuffix(line, []byte("\r")):
		return crlfScript
	case extension == ".exe" && bytes.HasPrefix(start, []byte("MZ")): // programs for Unix are often called so too
		return windowsProgram
	case !script && !bytes.Contains(start, []byte{0, 0}) && paths.IsWindowsScript(name):
		return windowsProgram
	}
	return anyProgram
}

func (b *builder) noteKindOfProgram(name string) {
	switch b.programs.get(name, func() programKind { return kindOfProgram(b.host.Files, name) }) {
	case windowsProgram:
		b.set(windowsProgramCell, text(name))
	case crlfScript:
		b.set(crlfScriptCell, text(name))
	case anyProgram:
	}
}

// platformChecks says what will not work on the systems that the job's requirements allow.
func (b *builder) platformChecks() {
	b.oldWindowsNames()
	here := b.knob("OPSYS", version.OpSys()).text
	forWindows := func() bool { return job.NeedsWindows(b.attribute("Requirements")) }
	if name := b.textOf(crlfScriptCell); name != "" && !forWindows() {
		report := b.fail
		if b.options.AllowCRLF {
			report = b.warn
		}
		report(b.get("executable"), "the #! line of "+name+" ends in a Windows line end, so Unix cannot run it", "convert it with dos2unix, or give condor_submit -allow-crlf-script")
	}
	if name := b.textOf(windowsProgramCell); name != "" && here != job.Windows && b.runsOnWorker() && !b.inContainer() &&
		!mentions(b.attribute(statedRequirements))(opSysAttributes) && !forWindows() {
		b.warn(b.get("executable"), name+" is for Windows, but the job will go to a "+here+" machine, since its requirements do not mention OpSys",
			`write requirements = OpSys == "WINDOWS"`)
	}
	// On Windows false is the default. On Unix it asks for an account that is nobody's.
	if asOwner, known := b.constant("RunAsOwner").AsBool(); known && !asOwner && here != job.Windows && !forWindows() {
		b.refuse(b.get("run_as_owner"), "false on Unix", `remove it, or require OpSys == "WINDOWS"`)
	}
}

func (b *builder) oldWindowsNames() {
	if renaming, found := job.RenameWindows(b.attribute(statedRequirements)); found {
		b.warn(b.get("requirements"), renaming.Cause()+" (one version is "+renaming.Version()+")", "write requirements = "+renaming.Modern.OldString())
	}
}
