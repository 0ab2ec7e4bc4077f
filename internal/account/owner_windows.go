package account

import (
	"io/fs"
	"strings"
)

// Owner returns -1, since users have no such number here.
func Owner(fs.FileInfo) int { return -1 }

// withoutDomain returns the user of DOMAIN\user.
func withoutDomain(name string) string { return name[strings.LastIndexByte(name, '\\')+1:] }
