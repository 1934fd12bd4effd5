package main

import (
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/tf2nnpkg/tf2nnpkg/cmd/internal/cli"
	"github.com/tf2nnpkg/tf2nnpkg/frontend"
)

// onNNPA lists the ops whose arithmetic NNPA can do in its usual form. docs/nnpa.md has the exceptions.
// A test holds both lists against internal/machine.
var onNNPA = strings.Fields(`
	Add AddN AddV2 AdjustContrastv2
	AvgPool AvgPool3D BatchMatMul BatchMatMulV2 BatchMatMulV3 BatchNormWithGlobalNormalization
	BiasAdd BlockLSTM BlockLSTMV2 ClipByValue Conv2D Conv2DBackpropInput Conv3D Conv3DBackpropInputV2
	DepthwiseConv2dNative Div Einsum Exp
	FusedBatchNorm FusedBatchNormV2 FusedBatchNormV3 FusedPadConv2D GRUBlockCell Inv LSTMBlockCell LeakyRelu Log
	LogSoftmax MatMul MaxPool MaxPool3D MaxPoolV2 Maximum Mean Minimum Mul Neg RealDiv Reciprocal Relu Relu6 Sigmoid
	Softmax Square Sub Tanh`)

// onZ17 lists those that only z17's NNPA can do.
var onZ17 = strings.Fields(`EuclideanNorm Max Min Rsqrt SoftmaxCrossEntropyWithLogits Sqrt SquaredDifference Sum`)

func newOpsCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "ops",
		Short: "List the TensorFlow ops that are supported, and which can run on NNPA",
		Args:  cobra.NoArgs,
		Run: func(command *cobra.Command, _ []string) {
			for _, op := range frontend.Ops() {
				cli.Printf(command.OutOrStdout(), "%-36s %s\n", op, devicesOf(op))
			}
		},
	}
}

func devicesOf(op string) string {
	switch {
	case slices.Contains(onNNPA, op):
		return "CPU, NNPA"
	case slices.Contains(onZ17, op):
		return "CPU, NNPA (z17)"
	}
	return "CPU"
}
