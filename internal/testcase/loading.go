package testcase

import "testing"

// Loading is Export for the models of testdata/loading.zip, which are unusual in how they are stored or called.
func Loading(t testing.TB, name string) (string, Case) {
	return unpack(t, "testdata/loading.zip", name)
}

// Quantized is Export for the TensorFlow Lite files of testdata/quantized.zip.
func Quantized(t testing.TB, name string) (string, Case) {
	return unpack(t, "testdata/quantized.zip", name)
}
