// Package containers holds only tests, of jobs in real containers. Most need root, to have accounts and a network of their own.
package containers
