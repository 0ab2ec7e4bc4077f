// Package classad implements the ClassAd language, in which HTCondor describes jobs and machines.
//
// [Parse] and [ParseOld] turn text into an [Expr], an immutable tree. An [Ad] gives names to
// expressions. An [Env] evaluates an expression against one ad or a pair, and gives a [Value].
// Evaluation never fails: undefined and error are values like any other.
package classad
