package config

import (
	"fmt"
	"math"
	"strings"
	"time"
	"unicode"

	"github.com/kuntur-htc/kuntur/internal/lang/macro"
	"github.com/kuntur-htc/kuntur/internal/lang/source"
)

// Configured reports whether a file or the environment gives a name a value, even if that is its default.
func (c *Config) Configured(name string) bool {
	definition, ok := c.Definition(name)
	return ok && definition.Pos != (source.Pos{}) && c.Get(name) != ""
}

// LogLimit returns when a log is rotated: at a size such as 4096 or 10 Mb, at an age such as 1 Day, or with neither, never.
func (c *Config) LogLimit(name string) (bytes int64, age time.Duration, _ error) {
	limit, err := typed(c, name, parseLogLimit)
	return limit.bytes, limit.age, err
}

type logLimit struct {
	bytes int64
	age   time.Duration
}

func parseLogLimit(text string) (logLimit, error) {
	number := strings.TrimRightFunc(text, unicode.IsLetter)
	unit := strings.ToLower(text[len(number):])
	if text[len(number):] == "m" {
		unit = "min"
	}
	n, err := macro.Real(strings.TrimSpace(number))
	scaled := func(by float64) int64 { return int64(math.Ceil(min(n*by, 1e18))) }
	if err == nil && n >= 0 {
		for power, names := range [...]string{"  b byte bytes ", " k kb kib ", " m mb mib ", " g gb gib ", " t tb tib "} {
			if strings.Contains(names, " "+unit+" ") {
				return logLimit{bytes: scaled(math.Pow(1024, float64(power)))}, nil
			}
		}
		spans := [...]time.Duration{time.Second, time.Minute, time.Hour, 24 * time.Hour, 7 * 24 * time.Hour}
		for i, names := range [...]string{" s sec second seconds ", " min minute minutes ", " h hr hour hours ", " d day days ", " w wk week weeks "} {
			if strings.Contains(names, " "+unit+" ") {
				return logLimit{age: time.Duration(scaled(float64(spans[i])))}, nil
			}
		}
	}
	return logLimit{}, fmt.Errorf("%q is not a size such as 10 Mb, or a time such as 1 Day", text)
}
