package kernel

import "golang.org/x/sys/unix"

func init() {
	auxv, err := unix.Auxv()
	vxSet.offerNative(err == nil && HasNNPA(auxv), vxNativeEncode, vxNativeDecode)
}
