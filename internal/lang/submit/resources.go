package submit

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/kuntur-htc/kuntur/classad"
)

const defaultDisk = "MAX({1024, (TransferInputSizeMB + 1) * 1.25}) * 1024"

func (b *builder) requestMemory() {
	fallback := "128"
	if b.inUniverse(vmUniverse) {
		b.set("RequestMemory", b.compose(b.get("vm_memory"), "MY.JobVMMemory"))
		fallback = ""
	}
	b.request("request_memory", "RequestMemory", mebibyte, fallback)
}

// request sets an attribute to a command's amount, or else to its default. A unit of 0 allows no suffix.
func (b *builder) request(command, attribute string, unit float64, fallback string) {
	s, set := b.get(command), b.set
	byDefault := !s.given() && fallback != "" && !b.isFor("batch") // a batch system has defaults of its own
	switch {
	case byDefault:
		s, set = b.knob("JOB_DEFAULT_"+strings.ToUpper(attribute), fallback), b.setDefault
	case unit != 0 && s.given() && strings.Trim(s.text, "0123456789.") == "":
		b.missingUnit(s)
	}
	if strings.EqualFold(s.text, "undefined") {
		return
	}
	var e *classad.Expr
	if unit == 0 {
		e = b.expression(s)
	} else {
		e = b.amount(s, unit)
	}
	value, _ := e.Constant()
	if n, _ := value.AsReal(); n < 0 {
		b.fail(s, "a request cannot be negative", "")
	} else if value.Kind() == classad.StringKind {
		b.fail(s, s.text+" is text, which no machine can match", "remove the quotes")
	}
	set(attribute, e)
	if byDefault && unit != 0 && !b.options.DryRun { // a personal pool does not enforce a request that equals this
		b.set("Default"+attribute, e)
	}
}

func (b *builder) missingUnit(s setting) {
	const cause, remedy = "SUBMIT_REQUEST_MISSING_UNITS asks for a unit", "add K, M, G or T"
	switch strings.ToLower(b.host.Knob("SUBMIT_REQUEST_MISSING_UNITS")) {
	case "error":
		b.fail(s, cause, remedy)
	case "warn":
		b.warn(s, cause, remedy)
	}
}

// isResource reports whether request_NAME asks for a custom resource. HTCondor takes the singulars for slips.
func isResource(name string) bool {
	return len(name) >= 2 && name[0] != '_' && isIdentifier(name) && !isAmong(name, "cpu gpu")
}

func (b *builder) customResources() {
	for _, s := range b.family("request_*") {
		name := s.name[len("request_"):]
		remedy := ""
		if meant := misspelling(s.name); meant != "" {
			remedy = "did you mean " + meant + "?"
		}
		if !isResource(name) {
			b.warn(s, "there is no such command", remedy)
			continue
		}
		// A custom resource takes no unit. Its name may be near Cpus, as TPUs is, but hardly near Memory.
		_, isSize := parseSize(s.text, 1)
		if hasUnit := isSize && strings.Trim(s.text, "0123456789.") != ""; remedy != "" && hasUnit || !b.options.DryRun && misspelling(s.name) == "request_memory" {
			b.fail(s, "there is no such command", remedy)
			continue
		}
		if remedy != "" && b.options.DryRun {
			b.warn(s, "the job will wait for a machine with a custom resource of this name", remedy)
		}
		b.set("Request"+name, b.expression(s))
	}
}

func (b *builder) matchesCustomResources() bool {
	return b.knobIsTrue("SUBMIT_GENERATE_CUSTOM_RESOURCE_REQUIREMENTS", true)
}

func (b *builder) gpus() {
	if s := b.get("cuda_version"); s.given() {
		code, ok := versionCode(s.text, 1)
		b.set("CUDAVersion", number(code))
		if !ok {
			b.fail(s, quote(s.text)+" is not a version such as 12.2", "")
		}
	}
	if !b.has("RequestGPUs") {
		return
	}
	runtime := b.get("gpus_minimum_runtime")
	if code, ok := versionCode(runtime.text, 10); ok {
		runtime.text = strconv.FormatInt(code, 10)
	}
	own := b.expression(b.get("require_gpus"))
	mentioned := mentions(own)
	var clauses []string
	for _, limit := range []struct {
		attribute, property, relation string
		value                         *classad.Expr
	}{
		{"GPUsMinCapability", "Capability", ">=", b.expression(b.get("gpus_minimum_capability"))},
		{"GPUsMaxCapability", "Capability", "<=", b.expression(b.get("gpus_maximum_capability"))},
		{"GPUsMinMemory", "GlobalMemoryMb", ">=", b.amount(b.get("gpus_minimum_memory"), mebibyte)},
		{"GPUsMinRuntime", "MaxSupportedVersion", ">=", b.expression(runtime)},
	} {
		b.set(limit.attribute, limit.value)
		if limit.value != nil && !mentioned(limit.property) {
			clauses = append(clauses, limit.property+" "+limit.relation+" "+limit.attribute)
		}
	}
	if len(clauses) > 0 {
		own = b.compose(b.get("require_gpus"), strings.Join(append(operands(own, "||"), clauses...), " && "))
	}
	b.set("RequireGPUs", own)
}

// operands returns the text of e, if there is an e, fit to be joined to others by an operator that
// binds tighter than a conditional and, if looser is given, than that.
func operands(e *classad.Expr, looser string) []string {
	if e == nil {
		return nil
	}
	printed := e.String()
	if strings.Contains(printed, " ? ") || looser != "" && strings.Contains(printed, looser) {
		printed = "(" + printed + ")"
	}
	return []string{printed}
}

// versionCode turns MAJOR.MINOR into one number. One of 1000 or more is taken to be such a code already.
func versionCode(version string, minorWeight uint64) (code int64, ok bool) {
	majorText, minorText, dotted := strings.Cut(version, ".")
	major, err := strconv.ParseUint(majorText, 10, 31)
	if !dotted && major >= 1000 {
		return int64(major), err == nil
	}
	minor, minorErr := strconv.ParseUint(minorText, 10, 31)
	return int64(major*1000 + minor*minorWeight), err == nil && (!dotted || minorErr == nil)
}

// retryRequests describes how a request grows when the job is evicted for passing it.
// HTCondor keeps that in the ad, as a job transform whose lines end in a record separator.
func (b *builder) retryRequests() {
	var transforms []string
	add := func(attribute string, subcode int, statements []string) {
		if len(statements) > 0 {
			condition := fmt.Sprintf("REQUIREMENTS (VacateReasonCode==21 || VacateReasonCode == 34) && VacateReasonSubCode == %d", subcode)
			b.set("TransformBody_"+attribute, text(condition+"\x1e"+strings.Join(statements, "\x1e")))
			transforms = append(transforms, attribute)
		}
	}
	if s := b.get("retry_request_memory"); s.given() {
		add("RequestMemory", 102, b.retryAmounts(s, "RequestMemory", mebibyte))
	} else {
		add("RequestMemory", 102, b.retryIncrease())
	}
	add("RequestDisk", 104, b.retryAmounts(b.get("retry_request_disk"), "RequestDisk", kibibyte))
	b.set("TransformOnEvict", optional(strings.Join(transforms, ",")))
}

func (b *builder) retryAmounts(s setting, attribute string, unit float64) []string {
	if !s.given() {
		return nil
	}
	if e, err := classad.ParseOld(s.text); err == nil && strings.Trim(s.text, "0123456789.") != "" {
		return []string{"EVALSET " + attribute + " " + e.OldString()}
	}
	var amounts []classad.Value
	var last int64
	for _, item := range splitAt(s.text, ",") {
		size, ok := b.size(s.withText(item), unit)
		if ok && size <= last {
			b.fail(s, "each amount must be larger than the one before", "")
		}
		amounts, last = append(amounts, classad.Int(size)), size
	}
	if len(amounts) <= 1 {
		return []string{fmt.Sprintf("SET %s %d", attribute, last)}
	}
	b.set("Retry"+attribute, classad.Literal(classad.List(amounts...)))
	return []string{
		fmt.Sprintf("EVALSET %[1]s Retry%[1]s[Retry%[1]sIndex?:0]", attribute),
		fmt.Sprintf("EVALSET Retry%[1]sIndex MIN({size(Retry%[1]s)-1, (Retry%[1]sIndex?:0)+1})", attribute),
	}
}

func (b *builder) retryIncrease() []string {
	increase, most := b.get("retry_request_memory_increase"), b.get("retry_request_memory_max")
	if !increase.given() {
		return b.retryAmounts(most, "RequestMemory", mebibyte)
	}
	if size, ok := parseSize(increase.text, mebibyte); ok {
		increase.text = fmt.Sprintf("RequestMemory + %d", size)
	}
	next := b.expression(increase)
	if limit, ok := b.size(most, mebibyte); ok {
		b.set("NextRequestMemory", next)
		b.set("MaxRequestMemory", number(limit))
		return []string{"EVALSET RequestMemory MIN({NextRequestMemory, MaxRequestMemory})"}
	}
	first := classad.NewAd()
	first.Set("RequestMemory", b.attribute("RequestMemory"))
	once, ok := classad.Eval(next, first).AsInt()
	if !ok && next != nil {
		b.fail(increase, "the increased request is not known at submit", "add retry_request_memory_max")
	}
	return []string{fmt.Sprintf("SET RequestMemory %d", once)}
}
