package circle

import (
	"bytes"
	"math"
)

// The types of FlexBuffers that a map of numbers has, as they lie in a byte above the bits of a width.
const (
	flexInt   = 1 << 2
	flexUint  = 2 << 2
	flexFloat = 3 << 2
	flexMap   = 9 << 2
	flexBool  = 26 << 2
)

// parseFlexNumbers reads the options of a custom operator that are a map. It leaves out what is no number or truth.
func parseFlexNumbers(data []byte) (map[string]float64, error) {
	// Before a map's values lie the offset of its keys, their width, and its length.
	const keysField, keyWidthField, lengthField = 3, 2, 1
	const mostEntries, mostKeyBytes = 256, 256
	r := flexReader{data: data}
	trailer := uint64(len(data)) - flexTrailer
	rootType := r.number(trailer, 1)
	rootWidth := r.number(trailer+1, 1)
	values := r.follow(trailer-rootWidth, rootWidth)
	width := flexWidth(rootType)
	keys := r.follow(values-keysField*width, width)
	keyWidth := r.number(values-keyWidthField*width, width)
	length := r.number(values-lengthField*width, width)
	if r.isDamaged || rootType&^flexWidthBits != flexMap || length > mostEntries {
		return nil, errDamaged
	}
	numbers := map[string]float64{}
	for i := range length {
		start := r.follow(keys+i*keyWidth, keyWidth)
		key, _, _ := bytes.Cut(r.bytes(start, min(uint64(len(data))-start, mostKeyBytes)), []byte{0})
		kind := r.number(values+length*width+i, 1) &^ flexWidthBits
		if number, ok := flexNumber(kind, r.number(values+i*width, width), width); ok {
			numbers[string(key)] = number
		}
	}
	if r.isDamaged {
		return nil, errDamaged
	}
	return numbers, nil
}

// flexNumber decodes the bits of a value that has so many bytes.
func flexNumber(kind, bits, width uint64) (number float64, ok bool) {
	const float32Bytes, float64Bytes = 4, 8
	switch {
	case kind == flexUint || kind == flexBool:
		return float64(bits), true
	case kind == flexInt:
		unused := 64 - 8*width
		return float64(int64(bits<<unused) >> unused), true
	case kind == flexFloat && width == float32Bytes:
		return float64(math.Float32frombits(uint32(bits))), true
	case kind == flexFloat && width == float64Bytes:
		return math.Float64frombits(bits), true
	}
	return 0, false
}
