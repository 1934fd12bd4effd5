// Package huge asks for large blocks of memory to be backed by huge pages. Those take fewer faults to fill, and
// spare the TLB, through which weights stream.
package huge
