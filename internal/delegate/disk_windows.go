package delegate

import "io/fs"

func footprint(info fs.FileInfo, _ map[uint64]bool) int64 { return info.Size() }
