//go:build !linux

package server

import "net"

func stopUnlessWaiting(*net.TCPListener) bool { return true }
