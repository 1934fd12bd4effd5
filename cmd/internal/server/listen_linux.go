package server

import (
	"net"

	"golang.org/x/sys/unix"
)

// stopUnlessWaiting stops listening, unless a connection waits. The two calls follow each other at once, so that none slips between.
func stopUnlessWaiting(listener *net.TCPListener) (stopped bool) {
	raw, err := listener.SyscallConn()
	if err == nil {
		err = raw.Control(func(fd uintptr) {
			if waiting, _ := unix.Poll([]unix.PollFd{{Fd: int32(fd), Events: unix.POLLIN}}, 0); waiting == 0 {
				_, stopped = unix.Shutdown(int(fd), unix.SHUT_RD), true
			}
		})
	}
	return stopped || err != nil
}
