// Package classad implements the ClassAd language, in which HTCondor describes jobs and machines.
//
// [Parse] and [ParseOld] turn text into an [Expr], an immutable tree. An [Ad] gives names to
// expressions, and any other [Scope] may stand in for one. An [Env] evaluates an expression against
// one ad or a pair, and gives a [Value]. [Read] and [Writer] handle files of ads.
//
// Evaluation never fails: undefined and error are values like any other. It is bounded, so
// expressions from untrusted users are safe to run: past 1,000,000 steps, or a string of 16 MiB,
// the result is error. Operators and references do not allocate.
//
// There are two syntaxes, which differ mainly in strings. The new one has C's escapes; in the old
// one a backslash escapes only a quote. To store an expression use [Expr.String], which loses nothing.
// [Expr.OldString], [Value.String] and [Writer] print as HTCondor does, and round reals to 16 digits.
package classad
