// Kuntur is a high-throughput batch system that runs HTCondor's submit files and commands.
package main

import (
	"os"

	"github.com/kuntur-htc/kuntur/internal/tools"
)

func main() { os.Exit(tools.Main(os.Args)) }
