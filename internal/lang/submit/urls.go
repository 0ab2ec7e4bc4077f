package submit

import (
	"slices"
	"strings"

	"github.com/kuntur-htc/kuntur/internal/job"
)

// A mention is a URL, and the command that gives it.
type mention struct {
	command string
	url     job.URL
}

func (b *builder) mentionedURLs() (mentions []mention) {
	add := func(command string, names ...string) {
		for _, name := range names {
			if job.IsURL(name) {
				mentions = append(mentions, mention{command, job.URL(name)})
			}
		}
	}
	add("executable", b.textOf("Cmd"))
	add("input", b.textOf("In"))
	add("output", b.textOf("Out"))
	add("error", b.textOf("Err"))
	add("transfer_input_files", splitFiles(b.textOf("TransferInput"))...)
	add("public_input_files", splitFiles(b.textOf("PublicInputFiles"))...)
	add("transfer_output_remaps", remapTargets(b.textOf("TransferOutputRemaps"))...)
	add("output_destination", b.textOf("OutputDestination"))
	return mentions
}

// plugins lists the URL schemes that a worker must know: those that the job uses and does not bring.
func (b *builder) plugins() {
	mentions := b.mentionedURLs()
	if !b.options.DryRun {
		for _, m := range mentions {
			b.checkURL(m)
		}
	}
	if b.transfersNothing() || !b.runsOnWorker() {
		return
	}
	brought := b.broughtMethods()
	var wanted []string
	for _, m := range mentions {
		scheme := m.url.Scheme()
		method := scheme[strings.LastIndexByte(scheme, '+')+1:] // what comes before names a credential
		// A dry run prints what HTCondor's does, which asks nothing of a machine for these.
		if slices.Contains(brought, m.url.Method()) || b.options.DryRun && isAmong(m.command, "executable input output error public_input_files") {
			continue
		}
		if wanted = append(wanted, method); m.url.InBucket() && b.knobIsTrue("SIGN_S3_URLS", true) {
			b.checkKeys(m)
		}
	}
	b.set("WantTransferPluginMethods", optional(strings.Join(sortedSet(wanted), ",")))
}

func (b *builder) broughtMethods() (methods []string) {
	for _, entry := range splitAt(unquote(b.textOf("TransferPlugins")), ";") {
		schemes, program, ok := strings.Cut(entry, "=")
		if methods = append(methods, splitList(strings.ToLower(schemes))...); !ok {
			b.fail(b.get("transfer_plugins"), quote(entry)+" is not SCHEME=PROGRAM", "")
		} else if !b.options.DryRun {
			b.checkReadable(b.get("transfer_plugins"), trim(program))
		}
	}
	return methods
}

// checkURL refuses a URL that would be taken for a path, or could never be transferred.
func (b *builder) checkURL(m mention) {
	s := b.get(m.command)
	isStream := isAmong(m.command, "input output error")
	switch {
	case b.inUniverse(gridUniverse):
	case !b.runsOnWorker():
		b.fail(s, "a job in this universe transfers no files, so it cannot use a URL", "use the vanilla universe")
	case b.transfersNothing():
		if m.command != "transfer_input_files" { // which has been told
			b.needsTransfer(s)
		}
	case !b.knobIsTrue("ENABLE_URL_TRANSFERS", true):
		b.fail(s, "this pool does not transfer URLs, since ENABLE_URL_TRANSFERS is false", "let the job fetch or send the file itself")
	case (isStream || m.command == "executable") && !b.boolean(b.get("transfer_"+m.command), true):
		b.fail(s, "a URL must be transferred", "remove transfer_"+m.command)
	case isStream && b.boolean(b.get("stream_"+m.command), false):
		b.fail(s, "a URL cannot be streamed", "remove stream_"+m.command)
	}
}

func (b *builder) checkKeys(m mention) {
	for _, key := range [...][2]string{{"aws_access_key_id_file", "EC2AccessKeyId"}, {"aws_secret_access_key_file", "EC2SecretAccessKey"}} {
		if file := b.textOf(key[1]); file == "" {
			b.fail(b.get(m.command), m.url.Method()+":// URLs need "+key[0], "name the file that holds the key")
		} else if !b.options.DryRun {
			b.checkReadable(b.get(key[0]), file)
		}
	}
}
