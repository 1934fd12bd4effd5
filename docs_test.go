//go:build unix

package tf2nnpkg_test

import (
	"cmp"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	tc "github.com/tf2nnpkg/tf2nnpkg/internal/testcase"
)

// standIn has the names and shapes of Inception v3, which is too large to keep here.
func standIn(t *testing.T) []byte {
	conv := func(name, x string, stride, in, out int) string {
		strides := tc.Attr("strides", fmt.Sprintf("list { i: [1, %d, %[1]d, 1] }", stride))
		return tc.Const(name+"/w", "FLOAT", "float_val: 0.002", 3, 3, in, out) +
			tc.Node(name, "Conv2D", []string{x, name + "/w"}, strides, tc.Attr("padding", `s: "SAME"`))
	}
	shape := tc.Attr("shape", "shape { dim { size: 1 } dim { size: 299 } dim { size: 299 } dim { size: 3 } }")
	graph := tc.Node("input", "Placeholder", nil, tc.Attr("dtype", "type: DT_FLOAT"), shape) +
		conv("a", "input", 8, 3, 64) +
		conv("b", "a", 1, 64, 128) +
		tc.Const("axes", "INT32", "int_val: [1, 2]", 2) +
		tc.Op("mean", "Mean", "b", "axes") +
		tc.Const("w", "FLOAT", "float_val: 0.1", 128, 1001) +
		tc.Op("logits", "MatMul", "mean", "w") +
		tc.Op("InceptionV3/Predictions/Reshape_1", "Softmax", "logits")
	return tc.Binary(t, graph)
}

// tutorialFolder makes a folder that has testdata, what the tutorial downloads, and the models of ci.md.
func tutorialFolder(t *testing.T) string {
	dir := t.TempDir()
	testdata := tc.Root(t) + "/testdata"
	require.NoError(t, os.Symlink(testdata, dir+"/testdata"))
	require.NoError(t, os.Symlink(testdata+"/samples/picture.jpg", dir+"/cat.jpg"))
	require.NoError(t, os.WriteFile(dir+"/inception_v3.pb", standIn(t), 0o666))
	require.NoError(t, os.WriteFile(dir+"/labels.txt", []byte(strings.Repeat("label\n", 1001)), 0o666))
	require.NoError(t, os.CopyFS(dir, pipelineFiles(t)))
	return dir
}

// shell runs a script in a tutorialFolder of its own.
func shell(t *testing.T, script string, env ...string) (dir string, printed string, err error) {
	for _, program := range []string{"bash", "curl", "jq"} {
		isNeeded := program == "bash" || strings.Contains(script, program)
		if _, err := exec.LookPath(program); err != nil && isNeeded {
			t.Skipf("it needs %s", program)
		}
	}
	const stopJobsAtExit = "trap 'kill $(jobs -p) 2>/dev/null || true' EXIT\n"
	command := exec.Command("bash", "-euo", "pipefail", "-c", stopJobsAtExit+script)
	command.Dir = tutorialFolder(t)
	command.Env = slices.Concat(os.Environ(), env, []string{"no_proxy=*"})
	text, err := command.CombinedOutput()
	return command.Dir, string(text), err
}

func read(t *testing.T, path string) string {
	text, err := os.ReadFile(path)
	require.NoError(t, err)
	return string(text)
}

func TestTheManual(t *testing.T) {
	if testing.Short() {
		t.Skip("it builds the commands")
	}
	bin := t.TempDir()
	text, err := exec.Command("go", "build", "-o", bin+"/", "./cmd/tf2nnpkg", "./cmd/nnrun").CombinedOutput()
	require.NoError(t, err, string(text))
	t.Setenv("PATH", bin+":"+os.Getenv("PATH"))
	pages, err := filepath.Glob("docs/*.md")
	require.NoError(t, err)
	for _, page := range append(pages, "README.md") {
		t.Run(page, func(t *testing.T) { checkPage(t, page) })
	}
	t.Run("the list of ops is current", func(t *testing.T) {
		_, listed, err := shell(t, "tf2nnpkg ops")
		require.NoError(t, err)
		require.True(t, strings.HasSuffix(read(t, "docs/ops.md"), "```\n"+listed+"```\n"), "run make docs")
	})
	t.Run("the action", checkAction)
	t.Run("the action on several models", checkActionOnSeveralModels)
	t.Run("the pipeline", checkPipeline)
}

var (
	// localLink matches a link within the manual, and captures its file and its heading. Either may be empty.
	localLink = regexp.MustCompile(`\]\(([^):#]*)#?([^):]*)\)`)
	shBlock   = regexp.MustCompile("(?s)```sh\n(.*?)```")
	// asAnchors spells headings as links do.
	asAnchors = strings.NewReplacer(" ", "-", "'", "")
)

// checkPage follows a page's links, and runs its sh blocks. Those marked shell need the network, Python or make.
func checkPage(t *testing.T, page string) {
	text := read(t, page)
	for _, link := range localLink.FindAllStringSubmatch(text, -1) {
		file := cmp.Or(link[1], filepath.Base(page))
		heading := link[2]
		target := read(t, filepath.Join(filepath.Dir(page), file))
		if heading != "" {
			require.Contains(t, asAnchors.Replace(strings.ToLower(target)), "#-"+heading+"\n", link[0])
		}
	}
	script := ""
	for _, block := range shBlock.FindAllStringSubmatch(text, -1) {
		script += block[1]
	}
	const portInTheManual = "8501"
	_, printed, err := shell(t, strings.ReplaceAll(script, portInTheManual, freePort(t)))
	require.NoError(t, err, printed)
}

func freePort(t *testing.T) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	require.NoError(t, listener.Close())
	return fmt.Sprint(listener.Addr().(*net.TCPAddr).Port)
}
