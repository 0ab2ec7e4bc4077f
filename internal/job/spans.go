package job

import (
	"cmp"
	"slices"
)

// A Span is the clusters from First to Last.
type Span struct{ First, Last int }

// Spans are a set of clusters, which is small if most are neighbours. They are in order, and none touches the next.
type Spans []Span

// from returns the index of the first span that does not end before a cluster.
func (s Spans) from(cluster int) int {
	at, _ := slices.BinarySearchFunc(s, cluster, func(span Span, cluster int) int { return cmp.Compare(span.Last, cluster) })
	return at
}

// Has reports whether a cluster is in the set.
func (s Spans) Has(cluster int) bool {
	at := s.from(cluster)
	return at < len(s) && s[at].First <= cluster
}

// With returns the set with one more cluster. Like append, it may change the original.
func (s Spans) With(cluster int) Spans {
	at := s.from(cluster - 1)
	if at == len(s) || s[at].First > cluster+1 {
		return slices.Insert(s, at, Span{cluster, cluster})
	}
	s[at] = Span{min(s[at].First, cluster), max(s[at].Last, cluster)}
	if at+1 < len(s) && s[at+1].First == s[at].Last+1 {
		s[at].Last = s[at+1].Last
		return slices.Delete(s, at+1, at+2)
	}
	return s
}
