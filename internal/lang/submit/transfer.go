package submit

import (
	"slices"
	"strings"

	"github.com/kuntur-htc/kuntur/internal/paths"
)

// splitFiles splits a list of files. Their names may hold blanks.
func splitFiles(list string) []string { return splitAt(unquote(list), ",") }

// transferMode settles whether files are transferred, and when.
func (b *builder) transferMode() {
	should, when := b.get("should_transfer_files"), b.get("when_to_transfer_output")
	if old := b.get("transfer_files"); old.given() {
		should, when = b.oldTransferMode(old, should, when)
	}
	if b.inUniverse(vmUniverse) {
		if should.text = "YES"; b.isTrue("JobVMCheckpoint") {
			when.text = "ON_EXIT_OR_EVICT"
		}
	}
	mode, moment := transferChoice(should.text), strings.ToUpper(when.text)
	if mode == "" {
		b.choice(should, "YES", "NO", "IF_NEEDED")
		mode = transferChoice(b.host.Knob("SUBMIT_DEFAULT_SHOULD_TRANSFER_FILES"))
	}
	if moment == "" || moment == "NEVER" {
		moment = "ON_EXIT"
	} else {
		b.choice(when, "ON_EXIT", "ON_EXIT_OR_EVICT", "ON_SUCCESS")
	}
	switch {
	case moment == "ON_EXIT_OR_EVICT" && !should.given():
		mode = "YES"
	case moment == "ON_EXIT_OR_EVICT" && mode == "IF_NEEDED":
		b.fail(when, "ON_EXIT_OR_EVICT cannot be used with IF_NEEDED", "write should_transfer_files = YES")
	case mode == "":
		mode = "IF_NEEDED"
	case mode == "NO":
		b.needsTransfer(when)
		moment = ""
	}
	b.set("ShouldTransferFiles", text(mode))
	b.set("WhenToTransferOutput", optional(moment))
	if mode != "YES" {
		b.set("FileSystemDomain", text(b.host.Knob("FILESYSTEM_DOMAIN")))
	}
}

func transferChoice(word string) string {
	switch {
	case isAmong(word, "YES TRUE ALWAYS"):
		return "YES"
	case isAmong(word, "NO FALSE NEVER"):
		return "NO"
	case isAmong(word, "IF_NEEDED"):
		return "IF_NEEDED"
	}
	return ""
}

// oldTransferMode reads the one command that Condor 6 had for both. Today's commands beat it.
func (b *builder) oldTransferMode(old, should, when setting) (newShould, newWhen setting) {
	if should.given() || when.given() {
		b.warn(old, "this old command loses to "+should.or(when).name, "remove it")
		return should, when
	}
	should, when = old.withText("YES"), old.withText("ON_EXIT")
	switch b.choice(old, "ALWAYS", "NEVER", "ONEXIT", "ON_EXIT") {
	case -1:
		return should, when
	case 0:
		when.text = "ON_EXIT_OR_EVICT"
	case 1:
		should.text, when.text = "NO", ""
	}
	modern := "should_transfer_files = " + should.text
	if when.given() {
		modern += " and when_to_transfer_output = " + when.text
	}
	b.warn(old, "this old command is read as "+modern, "write that instead")
	return should, when
}

func (b *builder) needsTransfer(s setting) {
	if s.given() {
		b.fail(s, "this needs file transfer, but should_transfer_files is NO", "remove one of them")
	}
}

func (b *builder) transfersNothing() bool { return b.textOf("ShouldTransferFiles") == "NO" }

// stream sets up standard input, output or error.
func (b *builder) stream(command, attribute string) {
	s := b.get(command)
	transferred, streamed := b.boolean(b.get("transfer_"+command), true), b.boolean(b.get("stream_"+command), false)
	if s.text = bare(b.host.Dir, s.text); isNull(s.text) {
		s.text, transferred = nullFile, false
	}
	b.set(attribute, text(s.text))
	if !transferred {
		b.set("Transfer"+attribute, truth(false))
		return
	}
	b.checkName(s)
	b.set("Stream"+attribute, truth(streamed))
	switch {
	case command == "input":
		b.checkReadable(s, s.text)
	case b.textOf("ShouldTransferFiles") != "YES" || b.fileChecks() == enforced: // a transfer makes directories
		b.checkWritable(s, s.text)
	}
}

// checkName refuses a file of the access point's that Windows would take for a device, or for a stream of another file.
func (b *builder) checkName(s setting) {
	if style := paths.StyleOf(b.host.Dir); style == paths.Windows && isPlainFile(s.text) {
		name := style.Slashed(s.text)
		if err := style.Check(strings.TrimPrefix(name, style.Volume(name))); err != nil {
			b.fail(s, err.Error(), "choose another name")
		}
	}
}

func (b *builder) inputFiles() {
	s := b.get("transfer_input_files")
	files := splitFiles(s.text)
	for _, name := range files {
		b.checkReadable(s, name)
	}
	if image := b.textOf("ContainerImageFullPath"); image != "" && !slices.Contains(files, image) {
		b.checkImage(image)
		s, files = s.or(b.get("container_image")), append(files, image)
	}
	files = b.withJavaFiles(files)
	if len(files) > 0 && b.transfersNothing() {
		b.needsTransfer(s)
	}
	if public := b.get("public_input_files"); !b.options.DryRun {
		for _, name := range splitFiles(public.text) {
			b.checkReadable(public, name)
		}
		if b.transfersNothing() {
			b.needsTransfer(public)
		}
	}
	b.set("TransferInput", optional(strings.Join(files, ",")))
}

func (b *builder) outputFiles() {
	if s := b.get("transfer_output_files"); s.given() {
		files := splitFiles(s.text)
		if len(files) > 0 && b.transfersNothing() {
			b.needsTransfer(s)
		}
		b.set("TransferOutput", text(strings.Join(files, ",")))
	}
	remaps := b.get("transfer_output_remaps")
	b.set("TransferOutputRemaps", optional(unquote(remaps.text)))
	for _, target := range remapTargets(unquote(remaps.text)) {
		if target == "" {
			b.warn(remaps, "an entry is not NAME = NEW_NAME, and has no effect", "separate the entries with semicolons")
		}
	}
	destination := b.get("output_destination")
	b.exclusive(b.get("output_directory"), destination)
	if destination.given() && scheme(destination.text) == "" {
		b.warn(destination, "this is not a URL, and is taken for a directory on the access point", "write output_directory instead")
	}
	if b.transfersNothing() && !b.options.DryRun && scheme(destination.text) == "" {
		b.needsTransfer(destination.or(b.get("output_directory")))
	}
	b.set("OutputDestination", optional(destination.text))
}

// remapTargets returns the new name in each entry of transfer_output_remaps, or "" where there is none.
func remapTargets(remaps string) (targets []string) {
	plain := strings.ReplaceAll(strings.ReplaceAll(remaps, `\;`, "_"), `\=`, "_")
	for _, entry := range splitAt(plain, ";") {
		_, target, _ := strings.Cut(entry, "=")
		targets = append(targets, trim(target))
	}
	return targets
}

// diskUsage measures what the job starts with, from which its request for disk follows by default.
func (b *builder) diskUsage() {
	if size, ok := b.size(b.get("disk_usage"), kibibyte); ok {
		b.set("DiskUsage", number(size))
		return
	}
	files := splitFiles(b.textOf("TransferInput"))
	if !b.has("TransferIn") || b.isTrue("TransferIn") {
		files = append(files, b.textOf("In"))
	}
	kilobytes := b.numberOf("ExecutableSize")
	for _, name := range files {
		if !isNull(name) && scheme(name) == "" {
			var most int64
			for _, path := range b.nodeNames(b.inJobDir(name)) {
				most = max(most, b.measure(path).kilobytes)
			}
			kilobytes += most
		}
	}
	b.set("DiskUsage", number(kilobytes))
	b.set("TransferInputSizeMB", number((kilobytes+1023)/1024))
}
