package main

import (
	"cmp"
	"embed"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/kuntur-htc/kuntur/internal/job"
	"github.com/kuntur-htc/kuntur/internal/lang/config"
)

//go:embed meanings
var meaningFiles embed.FS

// A table is a page made from a table in the code.
type table struct {
	name, title, introduction string
	rows                      func(checkout string) ([]row, error)
	columns                   []string
	// cells returns a row as the page has it, or nil to leave it out.
	cells func(fields map[string]string, meaning func(key string) string) []string
}

var tables = []table{
	{
		name: "submit-commands", title: "Submit commands", rows: tableIn("internal/lang/submit/commands.go", "commands"),
		introduction: "Names ignore letter case, and `*` stands for any text. A command that is *refused* stops the submit. One that is *warned of* has no effect.\n" +
			"[Submit files](../submit-files.md) has the language.",
		columns: []string{"Command", "Meaning", "Sets"}, cells: submitCommand,
	},
	{
		name: "knobs", title: "Configuration knobs", rows: tableIn("internal/lang/config/knobs.go", "knobs"),
		introduction: "A number, a truth value or a time may be an expression on constants. [Configuration](../configuration.md) has the language, and\n" +
			"`kuntur doctor` names each setting that has no effect. These macros are predefined:\n" + code(config.Detected()...) + ".",
		columns: []string{"Knob", "Default", "Type", "Meaning"}, cells: knob,
	},
	{
		name: "dag-keywords", title: "DAG keywords", rows: tableIn("internal/lang/dag/keywords.go", "keywords"),
		introduction: "Keywords ignore letter case, and `-` and `_` in them are the same. [Workflows](../workflows.md#the-language) says what each does.",
		columns:      []string{"Keyword", "Form"},
		cells: func(fields map[string]string, _ func(string) string) []string {
			return []string{code(fields["0"]), code(fields["1"])}
		},
	},
	{
		name: "classad-functions", title: "ClassAd functions", rows: tableIn("classad/call.go", "table"),
		introduction: "Names ignore letter case. A call with the wrong number of arguments is `error`. [ClassAds](../classads.md) has the language, and\n" +
			"`kuntur eval` tries an expression.",
		columns: []string{"Function", "Arguments", "Result"}, cells: function,
	},
	{
		name: "hold-codes", title: "Hold and vacate codes", rows: holdCodes,
		introduction: "A held job's `HoldReasonCode` is one of those below 1000. For a file error, `HoldReasonSubCode` is the errno. `VacateReasonCode` may be any.\n" +
			"`NumHoldsByReason` and `NumVacatesByReason` count them by name. [`kuntur why`](../why.md) gives the remedy for a job.",
		columns: []string{"Code", "Name", "Cause"}, cells: holdCode,
	},
}

func tableIn(source, variable string) func(string) ([]row, error) {
	return func(checkout string) ([]row, error) { return readTable(filepath.Join(checkout, source), variable) }
}

func (t table) page(checkout string) (*page, error) {
	rows, err := t.rows(checkout)
	file := "meanings/" + t.name + ".txt"
	text, _ := meaningFiles.ReadFile(file) // a table that needs one says so below
	unused := map[string]string{}
	for line := range strings.Lines(string(text)) {
		key, meaning, _ := strings.Cut(line, " ")
		unused[key] = strings.TrimSpace(meaning)
	}
	meaning := func(key string) string {
		defer delete(unused, key)
		if unused[key] == "" {
			err = errors.Join(err, fmt.Errorf("say what %s means in internal/manual/%s", key, file))
		}
		return unused[key]
	}
	p := newPage(t.title, t.introduction)
	for i, r := range rows {
		if r.heading != "" {
			p.heading(r.heading)
		}
		if r.heading != "" || i == 0 {
			p.table(t.columns...)
		}
		if cells := t.cells(r.fields, meaning); cells != nil {
			p.row(cells...)
		}
	}
	if len(unused) > 0 {
		err = errors.Join(err, fmt.Errorf("internal/manual/%s has lines that no row needs: %v", file, slices.Sorted(maps.Keys(unused))))
	}
	return p, err
}

func submitCommand(fields map[string]string, meaning func(string) string) []string {
	name, support, except := fields["name"], fields["support"], strings.Fields(fields["except"])
	if only := fields["only"]; only != "" && only != "grid" {
		support = "refused" // with the universe or the grid type that it is for
	}
	var says string
	switch {
	case support == "retired":
		says = "*Retired*, for " + code(fields["successor"])
	case support == "" || name == "universe":
		says = meaning(name)
	default:
		says = map[string]string{"refused": "*Refused*", "ignored": "*Warned of*"}[support]
		if len(except) > 0 {
			says += ", unless " + code(except...)
		}
	}
	return []string{code(append([]string{name}, strings.Fields(fields["aliases"])...)...), says, code(fields["attribute"])}
}

func knob(fields map[string]string, _ func(string) string) []string {
	k, _ := config.FindKnob(fields["0"])
	return []string{code(k.Name), code(k.Default), string(k.Type), prose(k.Help)}
}

func function(fields map[string]string, meaning func(string) string) []string {
	if fields["name"] == "" {
		return nil
	}
	count, most := cmp.Or(fields["min"], "0"), cmp.Or(fields["max"], "0")
	if most == "many" {
		count = "any"
	} else if most != count {
		count += " to " + most
	}
	operands, result, _ := strings.Cut(meaning(fields["name"]), ") ")
	return []string{code(fields["name"] + operands + ")"), count, result}
}

func holdCodes(string) (rows []row, _ error) {
	for c := range job.HoldCode(2000) {
		if number := strconv.Itoa(int(c)); c.String() != "Code"+number {
			rows = append(rows, row{fields: map[string]string{"number": number, "name": c.String()}})
		}
	}
	return rows, nil
}

func holdCode(fields map[string]string, meaning func(string) string) []string {
	return []string{fields["number"], code(fields["name"]), meaning(fields["name"])}
}
