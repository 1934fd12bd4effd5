module github.com/tf2nnpkg/tf2nnpkg

go 1.26.0

require (
	github.com/agnivade/levenshtein v1.2.2
	github.com/edsrzf/mmap-go v1.2.0
	github.com/google/flatbuffers v25.12.19+incompatible
	github.com/x448/float16 v0.8.4
	golang.org/x/sys v0.51.0
	golang.org/x/text v0.23.0
	gonum.org/v1/gonum v0.17.0
	google.golang.org/protobuf v1.36.12
)
