// Package completion is "kuntur completion", and what a shell is told when Tab is pressed.
package completion

import (
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/kuntur-htc/kuntur/internal/tools/cli"
)

// Command returns "kuntur completion".
func Command(call *cli.Call) *cobra.Command {
	return &cobra.Command{
		Use:   "completion bash | zsh | fish | powershell",
		Short: "Print a script with which a shell completes commands, flags, files and job ids",
		Long: "Print a script with which a shell completes commands, flags, files and job ids. Load it from the shell's start-up file.\n" +
			"Except in PowerShell, it completes condor_q and the other links too.",
		Example: "  source <(kuntur completion bash)\n  source <(kuntur completion zsh)\n  kuntur completion fish | source\n" +
			"  kuntur completion powershell | Out-String | Invoke-Expression",
		ValidArgs: []string{"bash", "zsh", "fish", "powershell"},
		RunE: func(command *cobra.Command, args []string) error {
			root, out := command.Root(), call.Stdout
			var links []string
			var wraps strings.Builder
			for _, tool := range root.Commands() {
				if tool.DisableFlagParsing && len(tool.Aliases) > 0 {
					links = append(links, tool.Aliases[0])
					fmt.Fprintf(&wraps, "complete -c %s -w 'kuntur %s'\n", tool.Aliases[0], tool.Name())
				}
			}
			var err error
			var more string
			switch strings.Join(args, " ") {
			case "bash":
				err, more = root.GenBashCompletionV2(out, true), bashAlone+bashLinks+strings.Join(links, " ")+"\n"
			case "zsh":
				err, more = root.GenZshCompletion(out), zshLinks+strings.Join(links, " ")+"\n"
			case "fish":
				err, more = root.GenFishCompletion(out, true), wraps.String()
			case "powershell":
				err = root.GenPowerShellCompletionWithDesc(out)
			default:
				err = errors.New("name a shell: bash, zsh, fish or powershell")
			}
			if err == nil {
				_, err = fmt.Fprint(out, more)
			}
			return err
		},
	}
}

// bashAlone stands in for the two functions that cobra's script takes from the package bash-completion.
const bashAlone = `
if ! declare -F _get_comp_words_by_ref >/dev/null; then
    _get_comp_words_by_ref() {
        words=("${COMP_WORDS[@]}") cword=$COMP_CWORD cur=${COMP_WORDS[COMP_CWORD]} prev=${COMP_WORDS[COMP_CWORD-1]}
    }
    _filedir() {
        local name endings=${1:-}
        compopt -o filenames 2>/dev/null
        while IFS= read -r name; do
            if [[ -d $name || -z $endings || "|$endings|" == *"|${name##*.}|"* ]]; then COMPREPLY+=("$name"); fi
        done < <(compgen -f -- "$cur")
    }
fi
`

// A link is never asked itself: a program of that name may be HTCondor's, and would take the question for an order.
const bashLinks = `
__kuntur_link() {
    local line="kuntur ${COMP_WORDS[0]##*/}${COMP_LINE#*"${COMP_WORDS[0]}"}"
    local COMP_POINT=$((COMP_POINT + ${#line} - ${#COMP_LINE})) COMP_CWORD=$((COMP_CWORD + 1))
    local COMP_LINE=$line COMP_WORDS=(kuntur "${COMP_WORDS[0]##*/}" "${COMP_WORDS[@]:1}")
    __start_kuntur
}
complete -o default -F __kuntur_link `

const zshLinks = `
_kuntur_link() {
    words=(kuntur "${words[1]:t}" "${(@)words[2,-1]}")
    (( CURRENT++ ))
    _kuntur
}
compdef _kuntur_link `
