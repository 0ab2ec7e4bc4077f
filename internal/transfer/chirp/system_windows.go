package chirp

import (
	"errors"
	"fmt"
)

var errNoPool = fmt.Errorf("be an access point on Windows: %w", errors.ErrUnsupported)

func describe(string) (string, error)           { return "", errNoPool }
func describeFileSystem(string) (string, error) { return "", errNoPool }
func access(string, string) error               { return errNoPool }

func (home) unshare(string) error { return errors.ErrUnsupported }
