//go:build ((linux || darwin) && (amd64 || arm64)) || (linux && s390x && cgo)

package main

import (
	"bytes"
	"fmt"
	"unsafe"

	"google.golang.org/protobuf/proto"

	"github.com/tf2nnpkg/tf2nnpkg/internal/build"
	"github.com/tf2nnpkg/tf2nnpkg/internal/tfops"
	"github.com/tf2nnpkg/tf2nnpkg/internal/tfproto"
)

func (l *library) run(request *tfops.Request) (response tfops.Response) {
	var handles []uintptr
	err := build.Try(func() {
		for _, t := range request.Tensors {
			handles = append(handles, l.put(t))
		}
		for i, call := range request.Calls {
			response.Failed = i
			handles = append(handles, l.call(call, handles)...)
		}
		for _, i := range request.Wanted {
			response.Tensors = append(response.Tensors, l.get(handles[i]))
		}
	})
	for _, handle := range handles {
		l.deleteHandle(handle)
	}
	if err != nil {
		response.Tensors, response.Error = nil, err.Error()
	}
	return response
}

func (l *library) bytesOf(tensor uintptr) []byte {
	return unsafe.Slice((*byte)(l.data(tensor)), l.byteSize(tensor))
}

func (l *library) put(t tfops.Tensor) uintptr {
	sizes := make([]int64, len(t.Shape)+1)
	for axis, size := range t.Shape {
		sizes[axis] = int64(size)
	}
	tensor := l.allocate(int32(tfproto.DataTypeOf(t.DType)), &sizes[0], int32(len(t.Shape)), uintptr(len(t.Data)))
	defer l.deleteTensor(tensor)
	copy(l.bytesOf(tensor), t.Data)
	handle := l.newHandle(tensor, l.status)
	build.Check(l.failure())
	return handle
}

func (l *library) get(handle uintptr) tfops.Tensor {
	tensor := l.resolve(handle, l.status)
	build.Check(l.failure())
	defer l.deleteTensor(tensor)
	dtype, err := tfproto.DataType(l.tensorType(tensor)).DType()
	build.Check(err)
	t := tfops.Tensor{DType: dtype, Data: bytes.Clone(l.bytesOf(tensor))}
	for axis := range l.rank(tensor) {
		t.Shape = append(t.Shape, int(l.size(tensor, axis)))
	}
	return t
}

func (l *library) call(call tfops.Call, handles []uintptr) []uintptr {
	def := &tfproto.NodeDef{}
	build.Check(proto.Unmarshal(call.NodeDef, def))
	build.Check(tfops.Check(def))
	declared, _ := tfops.Results(def)
	op := l.newOp(l.eager, def.GetOp(), l.status)
	build.Check(l.failure())
	defer l.deleteOp(op)
	for name, attr := range def.GetAttr() {
		encoded, err := proto.Marshal(attr)
		build.Check(err)
		l.setAttribute(op, name, unsafe.SliceData(encoded), uintptr(len(encoded)), l.status)
		build.Check(l.failure())
	}
	for _, i := range call.Inputs {
		l.addInput(op, handles[i], l.status)
		build.Check(l.failure())
	}
	results, count := make([]uintptr, len(declared)+1), int32(len(declared))
	l.execute(op, &results[0], &count, l.status)
	build.Check(l.failure())
	if int(count) != len(declared) {
		build.Check(fmt.Errorf("TensorFlow gave %d results, where %d were expected", count, len(declared)))
	}
	return results[:count]
}
