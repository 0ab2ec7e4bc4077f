package query

import (
	"strconv"
	"strings"
)

// BatchHint returns the end of a message about a word that looks like a batch's name, such as wc+12, or "" for another word.
func BatchHint(word string) string {
	at := strings.LastIndexByte(word, '+')
	if _, err := strconv.ParseUint(word[at+1:], 10, 31); at < 1 || err != nil {
		return ""
	}
	return "; for the batch of that name, give its cluster, " + word[at+1:]
}
