package web

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"runtime"
	"strings"

	"github.com/kuntur-htc/kuntur/internal/account"
)

const shortestToken = 20

// token returns the one in a file, which it makes if there is none. With no file, it returns a new one.
func token(path string) (string, error) {
	fresh := rand.Text()
	if path == "" {
		return fresh, nil
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if errors.Is(err, fs.ErrExist) {
		return keptToken(path)
	} else if err != nil {
		return "", fmt.Errorf("--token-file: %w", err)
	}
	_, err = fmt.Fprintln(file, fresh)
	return fresh, errors.Join(err, file.Close())
}

func keptToken(path string) (string, error) {
	file, err := os.Open(path)
	if err != nil {
		return "", fmt.Errorf("--token-file: %w", err)
	}
	defer file.Close()
	if info, err := file.Stat(); err != nil {
		return "", fmt.Errorf("--token-file: %w", err)
	} else if runtime.GOOS != "windows" && info.Mode()&0o077 != 0 {
		return "", fmt.Errorf("%s is open to other users, who could act as you with its token; delete it, and a new one is made", path)
	} else if owner := account.Owner(info); owner != os.Geteuid() && owner != 0 {
		return "", fmt.Errorf("%s belongs to another user, who could act as you with its token; name a file of your own", path)
	}
	text, err := io.ReadAll(io.LimitReader(file, 4096))
	if err != nil {
		return "", fmt.Errorf("--token-file: %w", err)
	}
	if words := strings.Fields(string(text)); len(words) == 1 && len(words[0]) >= shortestToken {
		return words[0], nil
	}
	return "", fmt.Errorf("%s does not hold a token, which is one word of at least %d characters; delete it, and a new one is made", path, shortestToken)
}
