package manifest

import (
	"errors"
	"time"

	"github.com/spf13/pflag"
)

// DurationFlag makes a flag's value that takes a positive duration as files do, such as 90d.
func DurationFlag(into *time.Duration, initial time.Duration) pflag.Value {
	*into = initial
	return (*durationFlag)(into)
}

type durationFlag time.Duration

func (d *durationFlag) Type() string { return "duration" }

func (d *durationFlag) String() string { return FormatDuration(time.Duration(*d)) }

func (d *durationFlag) Set(text string) error {
	parsed, err := ParseDuration(text)
	if err == nil && parsed <= 0 {
		err = errors.New("it must be more than 0")
	}
	*d = durationFlag(parsed)
	return err
}
