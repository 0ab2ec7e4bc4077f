package desk

import "time"

func accessed(string) time.Time { return time.Time{} }
