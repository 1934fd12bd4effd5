//go:build unix

package tf2nnpkg_test

import (
	"archive/zip"
	"io/fs"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	tc "github.com/tf2nnpkg/tf2nnpkg/internal/testcase"
)

// pipelineFiles has three trained models with their data, and a folder for each successor of fraud.keras.
func pipelineFiles(t *testing.T) fs.FS {
	archive, err := zip.OpenReader(tc.Root(t) + "/testdata/pipeline.zip")
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, archive.Close()) })
	return archive
}

// blocksOfCI gives the script of docs/ci.md that makes the first release, and its pipeline.
func blocksOfCI(t *testing.T) (firstRelease, pipeline string) {
	blocks := shBlock.FindAllStringSubmatch(read(t, "docs/ci.md"), -1)
	require.Len(t, blocks, 2)
	return blocks[0][1], blocks[1][1]
}

func replaceFraud(successor string) string { return "cp " + successor + "/fraud.keras models/\n" }

func checkPipeline(t *testing.T) {
	firstRelease, pipeline := blocksOfCI(t)
	require.NotRegexp(t, `(^|\s)(jq|zip|unzip|python3?)\s`, firstRelease+pipeline)

	dir, printed, err := shell(t, firstRelease+replaceFraud("better")+pipeline)
	require.NoError(t, err, printed)
	require.NotContains(t, read(t, dir+"/reports/summary.md"), "Failed")
	require.NotEqual(t, read(t, dir+"/released/fraud.zip"), read(t, dir+"/dist/fraud.zip"))
	require.Contains(t, read(t, dir+"/reports/test.xml"), `failures="0" errors="0"`)

	for successor, reason := range map[string]string{
		"renamed":  "features",
		"worse":    "--max-accuracy-drop",
		"off-nnpa": "--max-nnpa-drop",
	} {
		t.Run(successor, func(t *testing.T) {
			dir, printed, err := shell(t, firstRelease+replaceFraud(successor)+pipeline)
			require.EqualError(t, err, "exit status 3", printed)
			require.Regexp(t, "Failed.*"+reason, read(t, dir+"/reports/summary.md"))
			require.Contains(t, read(t, dir+"/reports/fraud.xml"), `failures="1" errors="0"`)
			require.Contains(t, read(t, dir+"/reports/routing.xml"), `failures="0" errors="0"`)
		})
	}
}

func checkActionOnSeveralModels(t *testing.T) {
	firstRelease, _ := blocksOfCI(t)
	script := read(t, "tools/action.sh")
	env := []string{
		"MODELS=models/fraud.keras\n models/churn.tflite\r\nmodels/routing/\n",
		"OUTPUT=dist/{name}.zip",
		"TARGET=z16",
		"MIN_NNPA_SHARE=0",
		"MAX_FALLBACKS=-1",
		"FLAGS=--calibrate=data/{name}.npy",
		"INPUTS=data/{name}.npy",
		"TEST_INPUT=data/{name}.npy",
		"BASELINE=released/{name}.zip",
		"TRUTH=data/{name}-truth.npy",
		"MAX_ACCURACY_DROP=0.01",
		"REPORTS=reports",
		"GITHUB_OUTPUT=outputs",
		"GITHUB_STEP_SUMMARY=summary",
	}
	dir, printed, err := shell(t, firstRelease+replaceFraud("worse")+script, env...)
	require.EqualError(t, err, "exit status 3", printed)
	require.Contains(t, read(t, dir+"/outputs"), "reports=reports\npackage=dist/fraud.zip\n")
	require.Contains(t, read(t, dir+"/outputs"), "\ndist/fraud.zip\ndist/churn.zip\ndist/routing.zip\n")
	require.Regexp(t, `"passed": false\n}`, read(t, dir+"/reports/fraud.diff.json"))
	require.Regexp(t, `"passed": true\n}`, read(t, dir+"/reports/routing.diff.json"))
	require.Contains(t, read(t, dir+"/reports/churn.test.xml"), `failures="0" errors="0"`)
	require.Regexp(t, "Failed.*--max-accuracy-drop", read(t, dir+"/summary"))
	require.Equal(t, 3, strings.Count(read(t, dir+"/summary"), "### tf2nnpkg: "))

	onlyCompile := []string{"FLAGS=", "INPUTS=", "TEST_INPUT=", "BASELINE=", "TRUTH=", "MAX_ACCURACY_DROP="}
	env = append(env, onlyCompile...)
	dir, printed, err = shell(t, script, append(env, "MODELS=testdata/digits/digits.pb", "TARGET=cpu",
		"MIN_NNPA_SHARE=0.9")...)
	require.EqualError(t, err, "exit status 3", printed)
	require.Contains(t, read(t, dir+"/reports/digits.compile.json"), `"nnpa_share": 0`)
	for setting, advice := range map[string]string{
		"OUTPUT=all.zip": "put {name} in output",
		"MODELS=models/fraud.keras\nbetter/fraud.keras": "two models have the name fraud",
	} {
		_, printed, err = shell(t, script, append(env, setting)...)
		require.EqualError(t, err, "exit status 2", printed)
		require.Contains(t, printed, advice)
	}
}

func checkAction(t *testing.T) {
	script := read(t, "tools/action.sh")
	env := []string{
		"GRAPHDEF=testdata/digits/digits.pb",
		"INFO=testdata/digits/digits.info",
		"OUTPUT=my $(build)",
		"TARGET=z16",
		"MIN_NNPA_SHARE=0.9",
		"FLAGS=--name\nseven\n--json\n",
		"INPUTS=testdata/digits/input_0.npy",
		"EXPECT=testdata/digits/expected_0.npy",
		"MAX_FALLBACKS=0",
		"GITHUB_OUTPUT=outputs",
		"GITHUB_STEP_SUMMARY=summary",
		"RUNNER_TEMP=.",
	}
	dir, printed, err := shell(t, script, env...)
	require.NoError(t, err, printed)
	require.Contains(t, printed, `"passed": true`)
	require.Regexp(t, `(?m)^package=my \$\(build\)/seven\nsha256=\w{64}$`, read(t, dir+"/outputs"))
	for _, test := range []struct{ setting, status, printed string }{
		{"TARGET=cpu", "3", `"nnpa_share": 0`},
		{"TOLERANCE=1e-12", "3", `"passed": false`},
		{"INTEGER_TOLERANCE=2", "2", "--integer-tolerance is 2"},
		{"EXPECT=\n", "2", "nothing would be compared"},
		{"FLAGS=--check", "2", "would test an earlier one"},
		{"MAX_FALLBACKS=-2", "2", "--max-fallbacks is -2"},
		{"TRUTH=truth.npy", "2", "give baseline too"},
		{"MODELS=models/routing", "2", "give that or those"},
	} {
		_, printed, err = shell(t, script, append(env, test.setting)...)
		require.EqualError(t, err, "exit status "+test.status, test.setting)
		require.Contains(t, printed, test.printed)
	}
	_, printed, err = shell(t, script, append(env, "EXPECT= testdata/digits/expected_0.npy \r\n\r\n")...)
	require.NoError(t, err, printed)
	require.Contains(t, printed, `"passed": true`)
}
