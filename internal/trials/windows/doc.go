// Package windows holds tests of the real Windows binary under Wine: as a machine of a Linux pool, and as a personal pool.
package windows
