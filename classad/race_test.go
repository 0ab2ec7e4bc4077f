//go:build race

package classad

// raceDetector makes sync.Pool drop what it holds at random, so that allocations cannot be counted.
const raceDetector = true
