// Package urls holds the tests of a shared pool against real HTTP and S3 servers, in a network of their own.
// They need root, and SeaweedFS's `weed`.
package urls
