//go:build linux

package client_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"path/filepath"

	"github.com/kuntur-htc/kuntur/classad"
	"github.com/kuntur-htc/kuntur/client"
	"github.com/kuntur-htc/kuntur/eventlog"
)

func check(err error) {
	if err != nil {
		log.Panic(err)
	}
}

// Run a job in the personal pool, and wait for its end.
func Example() {
	ctx := context.Background()
	c, err := client.Open(client.Options{})
	check(err)
	defer c.Close()

	submitted, err := c.Submit(ctx, client.Description{Text: "shell = exit 3\nqueue"})
	check(err)
	for event, err := range c.Events(ctx, submitted.Clusters...) {
		check(err)
		if end, ok := event.Body.(eventlog.Terminated); ok {
			fmt.Println("exit status", end.Code)
		}
	}
	// Output: exit status 3
}

// Queue a job for each item.
func ExampleClient_Submit() {
	ctx := context.Background()
	c, err := client.Open(client.Options{})
	check(err)
	defer c.Close()
	dir, err := os.MkdirTemp("", "greetings")
	check(err)
	defer os.RemoveAll(dir)

	submitted, err := c.Submit(ctx, client.Description{
		Commands: map[string]string{"executable": "/bin/echo", "arguments": "$(greeting)", "output": "$(language).txt"},
		Items:    []map[string]string{{"language": "quechua", "greeting": "allin p'unchay"}, {"language": "english", "greeting": "good day, all"}},
		Dir:      dir,
	})
	check(err)
	for _, err := range c.Events(ctx, submitted.Clusters...) {
		check(err)
	}
	text, err := os.ReadFile(filepath.Join(dir, "english.txt"))
	check(err)
	fmt.Printf("%d jobs; %s", submitted.Jobs, text)
	// Output: 2 jobs; good day, all
}

// Edit some jobs of a cluster, list them, and remove them all.
func ExampleClient_Act() {
	ctx := context.Background()
	c, err := client.Open(client.Options{})
	check(err)
	defer c.Close()
	submitted, err := c.Submit(ctx, client.Description{Text: "shell = true\nhold = true\nqueue 3"})
	check(err)
	all := client.Selection{Jobs: submitted.Clusters}

	urgent := classad.NewAd()
	urgent.SetValue("JobPrio", classad.Int(10))
	_, err = c.Edit(ctx, client.Selection{Jobs: submitted.Clusters, Constraint: classad.MustParse("ProcId > 0")}, urgent)
	check(err)
	for ad, err := range c.Jobs(ctx, client.Query{Selection: all, Attributes: []string{"ProcId", "JobPrio"}}) {
		check(err)
		fmt.Println(ad.Eval("ProcId"), ad.Eval("JobPrio"))
	}

	removed, err := c.Act(ctx, client.Remove, all, "not needed after all")
	check(err)
	_, err = c.Act(ctx, client.Release, all, "")
	fmt.Println(removed, "removed; gone:", errors.Is(err, client.ErrNotFound))
	// Output:
	// 0 0
	// 1 10
	// 2 10
	// 3 removed; gone: true
}

// Release a job when it is held, and look at its record when it has ended.
func ExampleClient_Events() {
	ctx := context.Background()
	c, err := client.Open(client.Options{})
	check(err)
	defer c.Close()
	submitted, err := c.Submit(ctx, client.Description{Text: "shell = true\nhold = true\nqueue"})
	check(err)
	jobs := client.Selection{Jobs: submitted.Clusters}

	for event, err := range c.Events(ctx, submitted.Clusters...) {
		check(err)
		switch body := event.Body.(type) {
		case eventlog.Held:
			fmt.Println("held with code", body.Code)
			_, err := c.Act(ctx, client.Release, jobs, "")
			check(err)
		case eventlog.Execute:
			fmt.Println("running")
		}
	}
	for ad, err := range c.History(ctx, client.Query{Selection: jobs}) {
		check(err)
		fmt.Println("exit status", ad.Eval("ExitCode"))
	}
	// Output:
	// held with code 15
	// running
	// exit status 0
}
