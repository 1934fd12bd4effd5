package record

// Provenance says what made a package. It holds no path, host or time, so it is the same wherever the compile ran.
type Provenance struct {
	// Compiler is the version of tf2nnpkg.
	Compiler string `json:"compiler"`
	// Sources has the model's files, then the .info file, then the calibration data.
	Sources []Source `json:"sources"`
	// Options has those that shaped the package, under the names of their flags, with _ for -.
	// All but the target are left out where they have their defaults.
	Options map[string]any `json:"options"`
}

// The roles of sources.
const (
	ModelSource       = "model"
	InfoSource        = "info"
	CalibrationSource = "calibration"
)

// Source is a file that the compiler read.
type Source struct {
	// Role is "model", "info" or "calibration".
	Role string `json:"role"`
	// File is the name within a model that is a folder, such as variables/variables.index.
	File string `json:"file,omitempty"`
	// Count is 0, unless the source stands for so many files. SHA256 is then that of their digests, one on a line.
	Count  int    `json:"count,omitzero"`
	SHA256 string `json:"sha256"`
}
