package tf2nnpkg_test

import (
	"context"
	"fmt"
	"log"

	"github.com/tf2nnpkg/tf2nnpkg"
)

func ExampleCompile() {
	summary, err := tf2nnpkg.Compile(context.Background(), tf2nnpkg.Options{
		GraphDef: "testdata/digits/digits.pb", Info: "testdata/digits/digits.info", Target: "z17", Check: true, // without Check, it is written to the folder Output
	})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(summary.Inputs, summary.Target)
	// Output: [{image float32 [-1, 28, 28, 1]}] z17
}
