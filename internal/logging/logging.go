// Package logging makes the logger that TensorFlow's environment variables ask for.
package logging

import (
	"io"
	"log/slog"
	"os"
	"strconv"
	"strings"
)

// Verbosity gives the level of TensorFlow's VLOG(n), from 1 to 4. The last is slog's debug level.
func Verbosity(n int) slog.Level { return slog.LevelInfo - slog.Level(n) }

// setting ignores what is no number, as TensorFlow does.
func setting(name string, most int) (value int, isSet bool) {
	value, err := strconv.Atoi(strings.TrimSpace(os.Getenv(name)))
	return min(max(value, 0), most), err == nil
}

// FromEnvironment gives a logger for TF_CPP_MIN_LOG_LEVEL and TF_CPP_MAX_VLOG_LEVEL.
// Verbose records count as information, so they show only if the first is 0 or unset.
func FromEnvironment(w io.Writer) *slog.Logger {
	const step = slog.LevelWarn - slog.LevelInfo
	severity, isSet := setting("TF_CPP_MIN_LOG_LEVEL", 3)
	verbosity, _ := setting("TF_CPP_MAX_VLOG_LEVEL", 4)
	level := step * slog.Level(severity)
	if severity == 0 && verbosity > 0 {
		level = Verbosity(verbosity)
	} else if !isSet {
		level = slog.LevelError
	}
	return slog.New(slog.NewTextHandler(w, &slog.HandlerOptions{Level: level, ReplaceAttr: nameVerbosity}))
}

func nameVerbosity(_ []string, a slog.Attr) slog.Attr {
	if level, ok := a.Value.Any().(slog.Level); ok && level < slog.LevelInfo {
		return slog.String(a.Key, "VLOG"+strconv.Itoa(int(slog.LevelInfo-level)))
	}
	return a
}
