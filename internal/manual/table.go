package main

import (
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"strconv"
	"strings"
)

// A row has its fields by their names or, if they have none, by their places from "0". A string is without its quotes.
type row struct {
	heading string // the first sentence of the comment above it, if there is one
	fields  map[string]string
}

// readTable returns the rows of a variable. It reads the source so that the packages, one of which is public, need not export their tables.
func readTable(path, variable string) (rows []row, _ error) {
	files := token.NewFileSet()
	file, err := parser.ParseFile(files, path, nil, parser.ParseComments|parser.SkipObjectResolution)
	if err != nil {
		return nil, err
	}
	above := map[int]string{}
	for _, comment := range file.Comments {
		if sentence, _, whole := strings.Cut(strings.Join(strings.Fields(comment.Text()), " ")+" ", ". "); whole {
			above[files.Position(comment.End()).Line+1] = sentence
		}
	}
	for node := range ast.Preorder(file) {
		if spec, ok := node.(*ast.ValueSpec); ok && spec.Names[0].Name == variable {
			for _, element := range spec.Values[0].(*ast.CompositeLit).Elts {
				rows = append(rows, row{above[files.Position(element.Pos()).Line], fieldsOf(element.(*ast.CompositeLit))})
			}
			return rows, nil
		}
	}
	return nil, fmt.Errorf("%s has no table named %s", path, variable)
}

func fieldsOf(literal *ast.CompositeLit) map[string]string {
	fields := map[string]string{}
	for place, value := range literal.Elts {
		name := strconv.Itoa(place)
		if pair, ok := value.(*ast.KeyValueExpr); ok {
			name, value = types.ExprString(pair.Key), pair.Value
		}
		fields[name] = types.ExprString(value)
		if text, err := strconv.Unquote(fields[name]); err == nil {
			fields[name] = text
		}
	}
	return fields
}
