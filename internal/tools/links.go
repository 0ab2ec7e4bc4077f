package tools

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"

	"github.com/spf13/cobra"

	"github.com/kuntur-htc/kuntur/internal/process"
	"github.com/kuntur-htc/kuntur/internal/tools/cli"
	"github.com/kuntur-htc/kuntur/internal/version"
)

func linksCommand(call *cli.Call) *cobra.Command {
	return cli.WithJSON(call, &cobra.Command{
		Use:     "links DIR",
		Short:   "Make condor_submit, condor_q and the rest as links to this binary",
		Example: "  kuntur links ~/.local/bin",
		Args:    cobra.ExactArgs(1),
		RunE: func(_ *cobra.Command, args []string) error {
			if err := makeLinks(args[0]); err != nil {
				return err
			}
			fmt.Fprintf(call.Stdout, "Linked %d commands in %s.\n", len(condorTools), args[0])
			names := make([]string, len(condorTools))
			for i, tool := range condorTools {
				names[i] = tool.link
			}
			return call.Print(cli.Object{"directory": args[0], "links": names})
		},
	})
}

func makeLinks(dir string) error {
	binary, err := os.Executable()
	if err != nil {
		return err
	}
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	link := symlink
	if runtime.GOOS == "windows" {
		if link, err = hardLinker(binary, dir); err != nil {
			return err
		}
	}
	var failures []error
	for _, tool := range condorTools {
		failures = append(failures, link(binary, filepath.Join(dir, tool.link+version.ExeSuffix())))
	}
	return errors.Join(failures...)
}

// hardLinker is for Windows, where a symbolic link takes a privilege. Its links are to a copy of the binary, which is
// sure to be on their volume, and by which the next call can tell them from real programs.
func hardLinker(binary, dir string) (link func(_, path string) error, _ error) {
	shared, ours := filepath.Join(dir, "kuntur-linked.exe"), map[string]bool{}
	if earlier, err := os.Stat(shared); err == nil {
		for _, tool := range condorTools {
			path := filepath.Join(dir, tool.link+".exe")
			info, err := os.Stat(path)
			ours[path] = err == nil && os.SameFile(info, earlier)
		}
	}
	return func(_, path string) error {
		if ours[path] {
			if err := os.Remove(path); err != nil {
				return err
			}
		}
		err := os.Link(shared, path)
		if errors.Is(err, fs.ErrExist) {
			return notALink(path)
		}
		return err
	}, process.CopyProgram(binary, shared, 0o755)
}

func notALink(path string) error {
	return fmt.Errorf("%s exists and is not a link; remove it, or choose another directory", path)
}

// symlink replaces an earlier link, but never a real program, which may be HTCondor's.
func symlink(binary, path string) error {
	if info, err := os.Lstat(path); err == nil {
		if info.Mode()&fs.ModeSymlink == 0 {
			return notALink(path)
		}
		if err := os.Remove(path); err != nil {
			return err
		}
	}
	return os.Symlink(binary, path)
}
