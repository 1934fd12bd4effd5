package fault

import "slices"

// A library's message says in words what to do, because a Go program has no flags.
// The error also carries the settings that would do it, and a command adds those that it has a flag for.

// Setting is something that a caller can choose. Its value is the name that the commands give it.
type Setting string

// The settings that an error may advise.
const (
	AllowCustomOps  Setting = "allow-custom-ops"
	BigEndian       Setting = "big-endian"
	Calibrate       Setting = "calibrate"
	CustomOutput    Setting = "custom-output"
	Device          Setting = "device"
	DropChecks      Setting = "drop-checks"
	ExposeState     Setting = "expose-state"
	GraphDef        Setting = "graphdef"
	Info            Setting = "info"
	KeepOnCPU       Setting = "keep-on-cpu"
	MaxBody         Setting = "max-body"
	MaxMemory       Setting = "max-memory"
	Name            Setting = "name"
	NoAccuracyCheck Setting = "no-accuracy-check"
	NoToken         Setting = "no-token"
	Quantize        Setting = "quantize"
	ResetState      Setting = "reset-state"
	SavedModel      Setting = "saved-model"
	Set             Setting = "set"
	Shape           Setting = "shape"
	Signature       Setting = "signature"
	StartupTimeout  Setting = "startup-timeout"
	SignatureName   Setting = "signature-name"
	Tags            Setting = "tags"
	TensorByteOrder Setting = "tensor-byte-order"
	TestExpect      Setting = "test-expect"
	TestInput       Setting = "test-input"
	TokenFile       Setting = "token-file"
	TypicalShape    Setting = "typical-shape"
)

// Advice is a setting that would mend an error.
type Advice struct {
	Setting Setting
	// Value is the value to give, or its form, such as NAME=SIZES. A setting that is only on or off has none.
	Value string
}

// To advises a value for a setting.
func (s Setting) To(value string) Advice { return Advice{Setting: s, Value: value} }

// On advises a setting that takes no value.
func (s Setting) On() Advice { return Advice{Setting: s} }

type advised struct {
	error
	advice []Advice
}

func (a advised) Unwrap() error { return a.error }

// Advise attaches advice to an error, and leaves its text as it is.
func Advise(err error, advice ...Advice) error {
	if err == nil {
		return nil
	}
	return advised{err, advice}
}

// AdviceOf gives the advice of an error and of all its causes, each piece once.
func AdviceOf(err error) []Advice {
	var all []Advice
	var visit func(error)
	visit = func(err error) {
		switch err := err.(type) { //nolint:errorlint // This is the walk over the causes.
		case advised:
			visit(err.error)
			for _, advice := range err.advice {
				if !slices.Contains(all, advice) {
					all = append(all, advice)
				}
			}
		case interface{ Unwrap() error }:
			visit(err.Unwrap())
		case interface{ Unwrap() []error }:
			for _, cause := range err.Unwrap() {
				visit(cause)
			}
		}
	}
	visit(err)
	return all
}
