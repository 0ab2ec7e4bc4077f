//go:build unix

package service

import (
	"context"
	"errors"
	"io"

	"github.com/spf13/cobra"

	"github.com/kuntur-htc/kuntur/internal/tools/cli"
)

var errNotWindows = errors.New("only Windows has this service; here, have systemd or launchd run `kuntur join`")

// Prepare fails.
func Prepare() (dir string, _ error) { return "", errNotWindows }

// Install fails.
func Install(context.Context, io.Writer) error { return errNotWindows }

func remove(context.Context, io.Writer) error { return errNotWindows }

func status(*cli.Call) error { return errNotWindows }

func hiddenCommands() []*cobra.Command { return nil }
