// Package shared tests a shared pool through the real binary: who jobs run as, who may do what, and what
// users and machines cannot do to each other. Each test has its own accounts and network, and needs root.
package shared
