package infer_test

import (
	"context"
	"fmt"
	"log"

	"github.com/tf2nnpkg/tf2nnpkg/backend/infer"
	"github.com/tf2nnpkg/tf2nnpkg/ir/tensor"
)

func Example() {
	ctx := context.Background()
	model, err := infer.Open(ctx, "../../testdata/packages/v1/dlfloat16_fingerprint") // multiplies by [[1, 1], [-1, 1]]
	if err != nil {
		log.Fatal(err)
	}
	defer model.Close()

	x, _ := tensor.New([]float32{5, 2}, 1, 2)
	outputs, err := model.Run(ctx, x)
	if err != nil {
		log.Print(err)
		return
	}
	fmt.Println(tensor.Values[float32](outputs[0]))
	// Output: [3 7] <nil>
}
