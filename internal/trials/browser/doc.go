// Package browser holds the tests of the dashboard, in headless Chromium, against the real binary and real pools.
// They need `chromium`, and the one with several users needs root.
//
// With KUNTUR_TEST_SCREENSHOTS=DIR they also write a picture of every page there, light, dark and narrow.
package browser
