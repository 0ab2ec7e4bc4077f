// Package disks holds the tests of a shared pool whose disks hang, fill up or resist. They need root.
package disks
