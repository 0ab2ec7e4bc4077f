package slurm

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"
)

// A Request is what a job asks of Slurm. A zero field leaves the choice to the cluster.
// All of it travels as sbatch's arguments, and none in a #SBATCH line.
type Request struct {
	Name, Comment      string
	Partition, Account string
	CPUs, GPUs         int
	MemoryMB           int64
	Limit              time.Duration // rounded up to a minute
	Dir                string        // where the script starts
	Output             string        // the file for what the script prints, taken literally; "" discards it
	Extra              []string      // the user's own options, which beat the partition, account and sizes
}

// Arguments returns sbatch's arguments. The job is one task on one node, and Slurm never starts it a second time.
func (r Request) Arguments() ([]string, error) {
	if err := CheckExtra(r.Extra); err != nil {
		return nil, err
	}
	var arguments []string
	option := func(name, value string, wanted bool) {
		if wanted {
			arguments = append(arguments, "--"+name+"="+value)
		}
	}
	option("partition", r.Partition, r.Partition != "")
	option("account", r.Account, r.Account != "")
	option("cpus-per-task", strconv.Itoa(r.CPUs), r.CPUs > 0)
	option("gres", "gpu:"+strconv.Itoa(r.GPUs), r.GPUs > 0 && !r.sets("--gpus", "-G"))
	option("mem", strconv.FormatInt(r.MemoryMB, 10)+"M", r.MemoryMB > 0 && !r.sets("--mem-per-"))
	option("time", strconv.FormatInt(int64((r.Limit-1)/time.Minute+1), 10), r.Limit > 0)
	if len(r.Extra) > 0 { // if the last of them lacks its value it takes the next word, which is one that can be spared
		arguments = append(append(arguments, r.Extra...), "--no-requeue")
	}
	option("job-name", r.Name, r.Name != "")
	option("comment", r.Comment, r.Comment != "")
	option("chdir", r.Dir, r.Dir != "")
	option("output", literal(r.Output), true)
	if slices.ContainsFunc(arguments, func(word string) bool { return strings.Contains(word, "\x00") }) {
		return nil, fmt.Errorf("sbatch cannot be given a NUL character")
	}
	return append(arguments, "--parsable", "--no-requeue", "--ignore-pbs"), nil
}

// sets reports whether the user's options hold one that Slurm would not take beside ours.
func (r Request) sets(prefixes ...string) bool {
	return slices.ContainsFunc(r.Extra, func(word string) bool {
		return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(word, prefix) })
	})
}

// literal keeps Slurm from expanding a file's name. A backslash anywhere turns % off, and is itself removed unless doubled.
func literal(path string) string {
	switch {
	case path == "":
		return "/dev/null"
	case strings.Contains(path, `\`):
		return strings.ReplaceAll(path, `\`, `\\`)
	}
	return strings.ReplaceAll(path, "%", "%%")
}

// CheckExtra refuses options with which sbatch would not queue the given script as one job that can be followed.
func CheckExtra(words []string) error {
	reserved := []struct{ long, short, why string }{
		{"--array", "-a", "it would make many jobs of one"},
		{"--wrap", "", "it would replace the job's script"},
		{"--wait", "-W", "sbatch would not return"},
		{"--test-only", "", "nothing would be queued"},
		{"--help", "-h", "nothing would be queued"},
		{"--usage", "", "nothing would be queued"},
		{"--version", "-V", "nothing would be queued"},
		{"--clusters", "-M", "jobs are followed only on the local cluster"},
		{"--job-name", "-J", "the job is found again by its name"},
		{"--chdir", "-D", "the job's directory is set for it"},
		{"--output", "-o", "the job's files are set for it"},
		{"--error", "-e", "the job's files are set for it"},
		{"--input", "-i", "the job's files are set for it"},
		{"--requeue", "", "Slurm would run the job a second time"},
		{"--quiet", "-Q", "sbatch would not print the job's id"},
	}
	for i, word := range words {
		name, _, _ := strings.Cut(word, "=")
		for _, option := range reserved {
			// Any beginning of a long option may stand for it.
			if len(name) > len("--") && strings.HasPrefix(option.long, name) || option.short != "" && strings.HasPrefix(word, option.short) {
				return fmt.Errorf("sbatch's option %s cannot be used: %s", option.long, option.why)
			}
		}
		isValue := i > 0 && strings.HasPrefix(words[i-1], "-") && !strings.Contains(words[i-1], "=")
		if word == "--" || word == ":" || !strings.HasPrefix(word, "-") && !isValue {
			return fmt.Errorf("%q is not an option of sbatch", word)
		}
	}
	return nil
}
