package spool

import "io/fs"

// links cannot tell here, so programs are shared only between submits with no removal in between.
func links(fs.FileInfo) int { return 1 }
