package kernel

import "slices"

// HasNNPA reads Linux's auxiliary vector on s390x for the facility that brings NNPA and its conversions.
// The machine's type does not tell: a guest may lack the facility.
func HasNNPA(auxv [][2]uintptr) bool {
	const hardwareCapabilities = 16 // AT_HWCAP
	const nnpa = 1 << 20            // HWCAP_S390_NNPA
	return slices.ContainsFunc(auxv, func(entry [2]uintptr) bool {
		tag, value := entry[0], entry[1]
		return tag == hardwareCapabilities && value&nnpa != 0
	})
}
