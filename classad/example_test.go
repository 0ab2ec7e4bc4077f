package classad_test

import (
	"fmt"
	"log"
	"os"
	"strings"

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

func ExampleParseOld() {
	e, _ := classad.ParseOld(`"C:\temp"`)
	fmt.Println(e.OldString(), e)
	_, err := classad.ParseOld("Memory > 2GB")
	fmt.Println(err)
	// Output:
	// "C:\temp" "C:\\temp"
	// column 11: expected an operator or the end, but found GB; a number is decimal and takes no unit
}

func ExampleAd_Child() {
	cluster, _ := classad.ParseAd(`[ Out = strcat("out.", ProcId) ]`)
	job := cluster.Child()
	job.SetValue("ProcId", classad.Int(7))
	fmt.Println(job.Eval("Out"))
	// Output: "out.7"
}

func ExampleExpr_References() {
	for ref := range classad.MustParse("TARGET.Memory >= RequestMemory").References() {
		fmt.Println(ref.Spelling, ref.Scope == classad.Target)
	}
	// Output:
	// Memory true
	// RequestMemory false
}

func ExampleRead() {
	out := classad.NewWriter(os.Stdout, classad.JSONLines)
	defer out.Close()
	for ad, err := range classad.Read(strings.NewReader("Name = \"a\"\nCpus = 4\n\nName = \"b\"\n"), classad.Auto) {
		if err != nil {
			log.Print(err)
		} else if err := out.Write(ad); err != nil {
			log.Print(err)
		}
	}
	// Output:
	// {"Cpus": 4,"Name": "a"}
	// {"Name": "b"}
}
