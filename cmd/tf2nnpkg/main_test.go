package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/go-json-experiment/json/v1"
	"github.com/stretchr/testify/require"

	"github.com/tf2nnpkg/tf2nnpkg/cmd/internal/cli"
	"github.com/tf2nnpkg/tf2nnpkg/frontend"
	tc "github.com/tf2nnpkg/tf2nnpkg/internal/testcase"
	"github.com/tf2nnpkg/tf2nnpkg/nnpkg"
)

const asCommand = "TF2NNPKG_TEST_AS_COMMAND"

func TestMain(m *testing.M) {
	if os.Getenv(asCommand) != "" {
		main()
	}
	m.Run()
}

func call(t *testing.T, args ...string) (code int, stdout, stderr string) {
	var out, messages strings.Builder
	code = cli.Run(t.Context(), newCommand(), args, &out, &messages)
	return code, out.String(), messages.String()
}

func circleIn(t *testing.T, dir, name string) []byte {
	data, err := os.ReadFile(filepath.Join(dir, name, name+".circle"))
	require.NoError(t, err)
	return data
}

func TestCompilesAsONEsScriptsCallIt(t *testing.T) {
	graph, info := tc.Digits(t).Files(t)
	out := t.TempDir()
	code, stdout, stderr := call(t, "", "--info", info, "--use-tf2circle", "", "--graphdef", graph, "--v2", "-o", out)
	require.Equal(t, cli.Success, code, stderr)
	require.Contains(t, stdout, "image  float32[-1, 28, 28, 1]")
	require.Regexp(t, `on NNPA for z16: \d+ ops, 9\d\.\d%`, stdout)
	require.Empty(t, stderr)

	code, stdout, _ = call(t, "--info", info, "--graphdef", graph, "-o", out, "--name", "other", "--quiet")
	require.Equal(t, cli.Success, code)
	require.Empty(t, stdout)
	require.Equal(t, circleIn(t, out, "digits"), circleIn(t, out, "other"))
}

func TestFailuresLeaveAnEarlierPackage(t *testing.T) {
	graph, info := tc.Digits(t).Files(t)
	out := t.TempDir()
	good := []string{"--graphdef", graph, "--info", info, "-o", out}
	code, _, _ := call(t, good...)
	require.Equal(t, cli.Success, code)
	before := circleIn(t, out, "digits")
	zeta := tc.Placeholder("image", "FLOAT") + tc.Op("digits/probabilities/Softmax", "Zeta", "image")
	unknown := tc.WriteFile(t, "digits.pb", []byte(zeta))
	for _, test := range []struct {
		more []string
		code int
		want string
	}{
		{[]string{"--graphdef", "gone.pb"}, 2, "gone.pb: no such file or directory; check the path"},
		{[]string{"--graphdef", "gone.pb"}, 2, "--graphdef FILE"},
		{[]string{"--graphdef", out}, 2, "--saved-model " + out},
		{[]string{"--graphdef", out}, 2, "it is a folder"},
		{[]string{"--info", "gone.info"}, 2, "--info FILE"},
		{[]string{"-o", ""}, 2, "-o is missing"},
		{[]string{"--output_path", filepath.Join(out, "bare.circle")}, 2, "--output_path stands in for -o"},
		{[]string{"--nonsense"}, 2, "unknown flag"},
		{[]string{"stray"}, 2, "stray"},
		{[]string{"--placement", "some"}, 2, "cost or all"},
		{[]string{"--target", "z9"}, 2, "z16"},
		{[]string{"--keep-on-cpu", "("}, 2, "--keep-on-cpu"},
		{[]string{"--set", "novalue"}, 2, "NAME=VALUE"},
		{[]string{"--shape", "image=1,a"}, 2, "not a size"},
		{[]string{"--shape", "imag=1,28,28,1"}, 1, `did you mean "image"`},
		{[]string{"--shape", "image=1,28,28,3"}, 1, "[1, 28, 28, 3]"},
		{[]string{"--graphdef", unknown}, 1, unknown + ": unsupported ops: Zeta"},
		{[]string{"--min-nnpa-share", "0.999", "--shape", "image=2,28,28,1"}, 3, "99.9% is asked for"},
		{[]string{"--check", "--shape", "image=2,28,28,1"}, 0, ""},
	} {
		code, _, stderr := call(t, append(good, test.more...)...)
		require.Equal(t, test.code, code, stderr)
		require.Contains(t, stderr, test.want)
		require.Equal(t, before, circleIn(t, out, "digits"))
	}
}

func TestFilesPastTheLimitAreNotRead(t *testing.T) {
	graph, info := tc.Digits(t).Files(t)
	for _, path := range []string{info, graph} {
		require.NoError(t, os.Truncate(path, 3<<30)) // sparse
		code, _, stderr := call(t, "--graphdef", graph, "--info", info, "--check")
		require.Equal(t, cli.Failure, code)
		require.Contains(t, stderr, path+": it is larger than the limit")
	}
}

func TestJSONIsPrintedWhenTheGateIsShut(t *testing.T) {
	graph, info := tc.Named(t, "relu").Files(t)
	code, stdout, _ := call(t, "--graphdef", graph, "--info", info, "-o", t.TempDir(), "--json",
		"--min-nnpa-share", "0.5")
	require.Equal(t, cli.GateShut, code)
	var summary map[string]any
	require.NoError(t, json.Unmarshal([]byte(stdout), &summary))
	require.Len(t, summary["sha256"], 64)
	require.Equal(t, []any{}, summary["warnings"])
	require.NoDirExists(t, summary["package"].(string))
}

func TestNamesReachTheTerminalEscaped(t *testing.T) {
	const name = "y\x1bc\u009b\u202e\a"
	for _, op := range []string{"Relu", "Bad\x1b[2J\nop"} {
		c := tc.Case{Name: "m", GraphDef: []byte(tc.Placeholder("x", "FLOAT") + tc.Op(name, op, "x"))}
		c.Info = []byte("input, x, TF_FLOAT, [1]\noutput, " + name + ", TF_FLOAT, [1]")
		graph, info := c.Files(t)
		for _, form := range []string{"--json=false", "--json"} {
			_, stdout, stderr := call(t, "--graphdef", graph, "--info", info, "--check", form)
			require.Contains(t, stdout+stderr, `\u202e`)
			require.NotRegexp(t, "[\x1b\u009b\u202e\a]|\nop", stdout+stderr)
		}
	}
}

func TestKillLeavesAWholePackage(t *testing.T) {
	c := tc.Case{
		Name:     "m",
		GraphDef: []byte(tc.Const("y", "FLOAT", "float_val: 1", 4)),
		Info:     []byte("output, y, TF_FLOAT, [1]"),
	}
	graph, info := c.Files(t)
	out := t.TempDir()
	code, _, _ := call(t, "--graphdef", graph, "--info", info, "-o", out)
	require.Equal(t, cli.Success, code)
	require.NoError(t, os.WriteFile(graph, []byte(tc.Const("y", "FLOAT", "float_val: 1", 50<<20)), 0o666))

	process := exec.CommandContext(t.Context(), os.Args[0], "--graphdef", graph, "--info", info, "-o", out)
	process.Env = append(os.Environ(), asCommand+"=1")
	if err := process.Start(); err != nil {
		t.Skipf("this binary cannot start itself, as under qemu: %v", err)
	}
	ended := make(chan bool, 1)
	go func() { ended <- process.Wait() == nil }()
	var staged []string
	for len(staged) == 0 && len(ended) == 0 {
		staged, _ = filepath.Glob(filepath.Join(out, "m/.*/*/m.circle"))
	}
	_ = process.Process.Kill() // it may have ended
	<-ended
	p, err := nnpkg.Open(filepath.Join(out, "m"))
	require.NoError(t, err)
	require.Contains(t, []int{4, 50 << 20}, p.Graph.Outputs[0].Shape[0])
	require.NoError(t, p.Close())

	require.NoError(t, os.WriteFile(graph, c.GraphDef, 0o666))
	code, _, _ = call(t, "--graphdef", graph, "--info", info, "-o", out)
	require.Equal(t, cli.Success, code)
	left, _ := filepath.Glob(filepath.Join(out, "m/.*"))
	require.Empty(t, left, "the next compile removes what a killed one left")
}

func TestOpsAreListed(t *testing.T) {
	code, stdout, _ := call(t, "ops")
	require.Equal(t, cli.Success, code)
	require.Regexp(t, `(?m)^Conv2D +CPU, NNPA\n(.*\n)*DepthwiseConv2dNative +CPU, NNPA\n(.*\n)*TopKV2 +CPU$`, stdout)
	require.Subset(t, frontend.Ops(), onNNPA)
}

func TestHelpVersionAndCompletion(t *testing.T) {
	for want, args := range map[string][]string{
		"Examples:":        {"--help"},
		"tf2nnpkg version": {"--version"},
		"__start_tf2nnpkg": {"completion", "bash"},
	} {
		code, stdout, _ := call(t, args...)
		require.Equal(t, cli.Success, code)
		require.Contains(t, stdout, want)
	}
}

func TestFlagsOfONEAndSavedModels(t *testing.T) {
	graph, _ := tc.Digits(t).Files(t)
	code, draft, stderr := call(t, "info", graph)
	require.Equal(t, cli.Success, code, stderr)
	require.Contains(t, draft, "input, image:0, TF_FLOAT, [-1, 28, 28, 1]")
	output := regexp.MustCompile(`output, (\S+),`).FindStringSubmatch(draft)[1]

	bare := filepath.Join(t.TempDir(), "digits.circle")
	code, stdout, stderr := call(t, "--v1", "--graph_def", "--input_path", graph, "-o", bare,
		"-I", "image", "-s", "4,28,28,1", "--output_arrays", output)
	require.Equal(t, cli.Success, code, stderr)
	require.Contains(t, stdout, "float32[4, 10]")
	require.FileExists(t, bare)
	code, _, stderr = call(t, "--graphdef", graph, "--check",
		"--input_arrays", "image", "--input_shapes", "1:2", "--output_arrays", output)
	require.Equal(t, cli.WrongCall, code)
	require.Contains(t, stderr, "--input_shapes has 2 shapes")

	saved, _ := tc.Export(t, "keras3_cnn")
	version := filepath.Join(filepath.Dir(saved), "fraud", "12")
	require.NoError(t, os.Mkdir(filepath.Dir(version), 0o777))
	require.NoError(t, os.Rename(saved, version))
	_, draft, _ = call(t, "info", version)
	code, stdout, stderr = call(t, "--saved-model", version+"/", "--check",
		"--info", tc.WriteFile(t, "a.info", []byte(draft)), "--shape", "image=2,12,10,3")
	require.Equal(t, cli.Success, code, stderr)
	require.Regexp(t, `(?s) fraud: .*output_0  float32\[2, 4\]`, stdout)
}

func TestWarningsAndDraftsNameTheirFlags(t *testing.T) {
	graph, info := tc.Named(t, "dropout_keep_prob").Files(t)
	code, stdout, stderr := call(t, "--graphdef", graph, "--info", info, "--check", "--json")
	require.Equal(t, cli.Success, code, stderr)
	require.Regexp(t, "warning: .*random numbers.*--set NAME=VALUE", stderr)
	require.Regexp(t, "random numbers.*--set NAME=VALUE", stdout)

	training := tc.WriteFile(t, "g.pb", []byte(tc.Placeholder("keep_prob", "FLOAT")+tc.Op("y", "Neg", "keep_prob")))
	code, stdout, stderr = call(t, "info", training)
	require.Equal(t, cli.Success, code, stderr)
	require.Regexp(t, "(?m)^# keep_prob looks like a scalar for training.* --set keep_prob=VALUE$", stdout)
}
