package classad_test

import (
	"fmt"

	"github.com/kuntur-htc/kuntur/classad"
)

func ExampleEval() {
	fmt.Println(classad.Eval(classad.MustParse("Memory >= 2048"), nil)) // no ad, so no Memory
	// Output: undefined
}

func ExampleEnv() {
	job, _ := classad.ParseAd(`[ RequestMemory = 2 * 1024; Requirements = TARGET.Memory >= RequestMemory && OpSys == "linux" ]`)
	slot, _ := classad.ParseAd(`[ Memory = 4096; OpSys = "LINUX" ]`)
	fmt.Println(job.Get("requirements"))
	fmt.Println(classad.Env{My: job, Target: slot}.Attr(classad.NameOf("Requirements")))
	// Output:
	// TARGET.Memory >= RequestMemory && OpSys == "linux"
	// true
}
