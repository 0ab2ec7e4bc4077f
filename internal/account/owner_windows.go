package account

import "io/fs"

// Owner returns -1, since users have no such number here.
func Owner(fs.FileInfo) int { return -1 }
