package container

import (
	"slices"
	"strings"
)

// Exec returns the arguments with which Apptainer runs a box. The image is a directory, or else becomes a SIF file.
func (b Box) Exec(directory bool) []string {
	args := []string{"--quiet", "--nocolor", "exec", "--contain", "--ipc", "--cleanenv", "--no-home", "--workdir", b.Work, "--pwd", "/"}
	if b.Runtime.Unpacks && !directory {
		args = append(args, "--unsquash")
	}
	if b.Network == "none" {
		args = append(args, "--net", "--network", "none")
	}
	if len(b.GPUs) > 0 {
		args = append(args, "--nv")
	}
	for _, m := range ordered(b.Mounts) {
		args = append(args, "--mount", m.option("ro"))
	}
	return slices.Concat(args, b.Runtime.Options, b.Extra, []string{b.Image}, b.Command)
}

// Variables returns those that keep all that Apptainer, or Singularity, downloads or unpacks in a directory.
func Variables(work string) (env []string) {
	for _, name := range []string{"HOME", "TMPDIR", "APPTAINER_CONFIGDIR", "APPTAINER_CACHEDIR", "SINGULARITY_CACHEDIR"} {
		env = append(env, name+"="+work)
	}
	return env
}

// Divide returns a job's variables as its container has them, and the only ones that Apptainer gets: a registry's login.
// APPTAINERENV_NAME sets NAME inside, under any runtime.
func Divide(env []string) (inside, login []string) {
	var renamed []string
	for _, entry := range env {
		for _, program := range []string{"APPTAINER", "SINGULARITY"} {
			if plain, ok := strings.CutPrefix(entry, program+"ENV_"); ok {
				renamed = append(renamed, plain)
			}
			if strings.HasPrefix(entry, program+"_DOCKER_USERNAME=") || strings.HasPrefix(entry, program+"_DOCKER_PASSWORD=") {
				login = append(login, entry)
			}
		}
	}
	return slices.Concat(env, renamed), login
}
