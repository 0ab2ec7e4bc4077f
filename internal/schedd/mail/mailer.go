package mail

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/kuntur-htc/kuntur/internal/account"
	"github.com/kuntur-htc/kuntur/internal/wire"
)

// searchPath is where a mailer that is named without a directory is looked for, and the PATH that it gets.
const searchPath = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin:/usr/lib"

func find(program string) string {
	candidates := []string{program}
	if !filepath.IsAbs(program) {
		candidates = nil
		for dir := range strings.SplitSeq(searchPath, ":") {
			candidates = append(candidates, filepath.Join(dir, program))
		}
	}
	for _, candidate := range candidates {
		if path, err := exec.LookPath(candidate); err == nil {
			return path
		}
	}
	return ""
}

// Mailer returns the program that sends, and whether it is a sendmail.
func (o Office) Mailer() (path string, sendmail bool, _ error) {
	if path := find(o.sendmail); path != "" {
		return path, true, nil
	}
	if path := find(o.mail); path != "" {
		return path, false, nil
	}
	return "", false, fmt.Errorf("the access point has no mailer (%s); install one, or name one with SENDMAIL or MAIL",
		cmp.Or(o.mail, o.sendmail, "none is named"))
}

// Posting returns the run of the mailer by which a user sends a message.
func (o Office) Posting(user account.Account, message []byte) (*wire.Mail, error) {
	path, sendmail, err := o.Mailer()
	if err != nil {
		return nil, err
	}
	addresses, rest, _ := bytes.Cut(message, []byte("\n"))
	subject, body, _ := bytes.Cut(rest, []byte("\n"))
	to := strings.Fields(string(addresses))
	if len(to) == 0 {
		return nil, errors.New("the owner's name makes no address; set notify_user")
	}
	run := &wire.Mail{Env: []string{"PATH=" + searchPath, "HOME=" + user.Home, "USER=" + user.Name, "LOGNAME=" + user.Name}}
	if !sendmail {
		run.Argv, run.Input = append([]string{path, "-s", string(subject)}, to...), body
		return run, nil
	}
	if run.Argv = []string{path, "-t", "-i"}; o.from != "" {
		run.Input = fmt.Appendf(nil, "From: %s\n", oneLine(o.from))
	}
	run.Input = fmt.Appendf(run.Input, "Subject: %s\nTo: %s\nAuto-Submitted: auto-generated\nMIME-Version: 1.0\nContent-Type: text/plain; charset=utf-8\n\n%s",
		subject, strings.Join(to, ", "), body)
	return run, nil
}
