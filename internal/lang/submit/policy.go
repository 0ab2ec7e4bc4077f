package submit

import (
	"slices"
	"strconv"
	"strings"

	"github.com/kuntur-htc/kuntur/classad"
	"github.com/kuntur-htc/kuntur/internal/job"
	"github.com/kuntur-htc/kuntur/internal/job/cron"
)

// exitPolicy folds the retry commands into OnExitRemove.
func (b *builder) exitPolicy() {
	retries, success, until := b.get("max_retries"), b.get("success_exit_code"), b.get("retry_until")
	remove := b.expression(b.get("on_exit_remove"))
	b.set("OnExitHold", b.expression(b.get("on_exit_hold")))
	if !retries.given() && !success.given() && !until.given() {
		b.set("OnExitRemove", remove)
		return
	}
	limit := b.integerFrom(retries.or(b.knob("DEFAULT_JOB_MAX_RETRIES", "2")), 0)
	b.set("JobMaxRetries", number(limit))
	reasons := []string{"NumJobCompletions > JobMaxRetries", "ExitCode =?= 0"}
	if code, ok := b.integer(success); ok {
		b.set("JobSuccessExitCode", number(code))
		reasons[1] = "ExitCode =?= JobSuccessExitCode"
	}
	if value := b.evaluate(until.text); value.Kind() == classad.IntKind {
		reasons = append(reasons, "ExitCode =?= "+value.String())
	} else {
		reasons = append(reasons, operands(b.expression(until), "")...)
	}
	b.set("OnExitRemove", b.compose(until.or(retries), strings.Join(append(reasons, operands(remove, "")...), " || ")))
	b.setDefault("OnExitHold", truth(false))
}

// idlePolicy warns of policy that is accepted, and then can never act or never lets a job start.
func (b *builder) idlePolicy() {
	for _, command := range [...]string{"on_exit_hold", "on_exit_remove", "periodic_hold", "periodic_release", "periodic_remove", "periodic_vacate", "retry_until"} {
		if s := b.get(command); strings.HasPrefix(s.text, `"`) && b.literal(s).Kind() == classad.StringKind {
			b.warn(s, "in quotes it is text, and not a condition", "remove the quotes")
		}
	}
	for _, command := range [...]string{"allowed_execute_duration", "allowed_job_duration"} {
		if s := b.get(command); strings.HasPrefix(s.text, `"`) && b.literal(s).Kind() == classad.StringKind {
			b.warn(s, "text sets no limit", "write a number of seconds")
		}
	}
	if s := b.get("max_idle"); s.text == "0" {
		b.warn(s, "with 0, none of the jobs is ever made", "write 1 or more")
	}
}

// literal returns the value of a setting that is one constant.
func (b *builder) literal(s setting) classad.Value {
	e, _ := classad.ParseOld(s.text) // a mistake is reported by the command's own rule
	value, _ := e.Constant()
	return value
}

func (b *builder) deferral() {
	start := b.get("deferral_time")
	b.set("DeferralTime", b.seconds(start))
	if start.given() && b.inUniverse(schedulerUniverse) {
		b.fail(start, "a job in the scheduler universe cannot be deferred", "use the local universe")
	}
	var schedule cron.Schedule
	for i, field := range cron.Fields() {
		if s := b.get(field.Command); s.given() {
			var err error
			if schedule[i], err = field.Parse(unquote(s.text)); err != nil {
				b.fail(s, err.Error(), "write *, N or N-M, with /STEP if you like, or several of those with commas between")
			} else if field.Command == "cron_month" && !b.get("cron_day_of_week").given() && !schedule.Occurs() {
				b.fail(s, "no such month has the day that cron_day_of_month names", "")
			}
			b.set(field.Attribute, text(unquote(s.text)))
		}
	}
	if !b.startsLater() {
		return
	}
	b.set("DeferralWindow", b.seconds(b.get("cron_window").or(b.get("deferral_window"))))
	b.setDefault("DeferralWindow", number(0))
	b.set("DeferralPrepTime", b.seconds(b.get("cron_prep_time").or(b.get("deferral_prep_time"))))
	b.setDefault("DeferralPrepTime", number(300))
	if !b.inUniverse(gridUniverse) {
		b.set("ScheddInterval", b.seconds(b.knob("SCHEDD_INTERVAL", "300")))
	}
}

func (b *builder) startsLater() bool {
	fields := cron.Fields()
	return b.has("DeferralTime") || slices.ContainsFunc(fields[:], func(f cron.Field) bool { return b.has(f.Attribute) })
}

// seconds returns an expression for a time, which if it is a constant must be a whole number.
func (b *builder) seconds(s setting) *classad.Expr {
	e := b.expression(s)
	if value, isConstant := e.Constant(); isConstant {
		if n, _ := value.AsInt(); value.Kind() != classad.IntKind || n < 0 {
			b.fail(s, quote(s.text)+" is not a number of seconds", "")
		}
	}
	return e
}

func (b *builder) accounting() {
	group, user := b.get("accounting_group"), b.get("accounting_group_user")
	nice := b.get("nice_user")
	b.set("MaxJobRetirementTime", b.expression(b.get("max_job_retirement_time")))
	if b.boolean(nice, false) {
		if group.given() {
			b.warn(nice, "it loses to "+group.name, "remove one of them")
		}
		group = group.or(b.knob("NICE_USER_ACCOUNTING_GROUP_NAME", job.NiceGroup))
		b.setDefault("MaxJobRetirementTime", number(0))
	}
	if !group.given() && !user.given() {
		return
	}
	for _, s := range []setting{group, user} {
		if strings.ContainsAny(s.text, blanks) {
			b.fail(s, quote(s.text)+" holds a blank", "")
		}
	}
	name := unquote(user.or(b.knob("USERNAME", "")).text)
	b.set("AcctGroupUser", text(name))
	if group.given() {
		b.set("AcctGroup", text(unquote(group.text)))
		name = unquote(group.text) + "." + name
	}
	b.set("AccountingGroup", text(name))
}

func (b *builder) concurrencyLimits() {
	s, computed := b.get("concurrency_limits"), b.get("concurrency_limits_expr")
	b.exclusive(s, computed)
	limits := splitList(strings.ToLower(s.text))
	for _, limit := range limits {
		name, units, counted := strings.Cut(limit, ":")
		amount, err := strconv.ParseFloat(units, 64)
		if !isVariable(name) || strings.Count(name, ".") > 1 || counted && (err != nil || amount < 0) {
			b.fail(s, quote(limit)+" is not a limit", "write NAME or GROUP.NAME, with :UNITS if you like")
		}
	}
	slices.Sort(limits)
	b.set("ConcurrencyLimits", optional(strings.Join(limits, ",")))
	b.set("ConcurrencyLimits", b.expression(computed))
}

// supervision sets how the daemons watch over the job and report on it.
func (b *builder) supervision() {
	notification := b.get("notification").or(b.knob("JOB_DEFAULT_NOTIFICATION", "Never"))
	b.set("JobNotification", number(int64(b.choice(notification, "Never", "Always", "Complete", "Error", "Start"))))
	if !b.get("leave_in_queue").given() {
		b.setDefault("LeaveJobInQueue", b.leaveInQueue())
	}
	if !b.get("kill_sig").given() && !b.inUniverse(vanillaUniverse) {
		b.setDefault("KillSig", text("SIGTERM"))
	}
	b.copyToSpool()
	b.checkOnSuccess()
	if b.has("SuccessCheckpointExitCode") {
		b.set("WantFTOnCheckpoint", truth(true))
	}
	b.set("JobStarterDebug", optional(b.get("starter_debug").text))
	if b.has("JobStarterLog") {
		b.setDefault("JobStarterDebug", truth(true))
	}

	const shortestLease = 20
	lease := b.get("job_lease_duration")
	if seconds, err := strconv.Atoi(lease.text); err == nil && seconds > 0 && seconds < shortestLease {
		lease.text = strconv.Itoa(shortestLease)
		b.warn(lease, "the shortest lease is "+lease.text+" seconds, so that is used", "")
	}
	b.set("JobLeaseDuration", b.seconds(lease))
	if b.runsOnWorker() {
		b.setDefault("JobLeaseDuration", b.expression(b.knob("JOB_DEFAULT_LEASE_DURATION", "2400")))
	}
}

// signalNames holds the signals in the order of their numbers on Linux, from 1.
const signalNames = "HUP INT QUIT ILL TRAP ABRT BUS FPE KILL USR1 SEGV USR2 PIPE ALRM TERM STKFLT " +
	"CHLD CONT STOP TSTP TTIN TTOU URG XCPU XFSZ VTALRM PROF WINCH IO PWR SYS"

// signal returns the name of a signal that is given by name or by number.
func (b *builder) signal(s setting) string {
	names := strings.Fields(signalNames)
	if n, err := strconv.Atoi(s.text); err == nil && n >= 1 && n <= len(names) {
		return "SIG" + names[n-1]
	}
	if name, ok := cutPrefixFold(s.text, "SIG"); !ok || !isAmong(name, signalNames) {
		b.fail(s, quote(s.text)+" is not a signal", "write a name such as SIGTERM, or a number from 1 to 31")
	}
	return strings.ToUpper(s.text)
}
