package picture

import (
	"context"
	"regexp"
	"slices"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tf2nnpkg/tf2nnpkg"
	"github.com/tf2nnpkg/tf2nnpkg/internal/record"
	tc "github.com/tf2nnpkg/tf2nnpkg/internal/testcase"
)

func TestThePageInABrowser(t *testing.T) {
	browser := startBrowser(t)
	jobs := map[string]func(context.Context, *testing.T){
		"sorting":    sortsByTimeAndByError,
		"shading":    shadesByTimeAndByError,
		"filtering":  filtersByDevice,
		"neighbours": linksToProducersAndReaders,
		"keyboard":   focusFollowsTheSearch,
		"narrow":     panelMovesBelowTheGraph,
		"frames":     framesLoopsAndBranches,
		"edges":      edgesPassBesideBoxes,
		"markup":     namesStayText,
		"large":      showsThousandsOfOpsInParts,
	}
	for name, job := range jobs {
		t.Run(name, func(t *testing.T) { job(browser, t) })
	}
}

func sortsByTimeAndByError(ctx context.Context, t *testing.T) {
	v := visit(ctx, t, residual(t), wideWindow)
	assert.Equal(t, []string{"first", "second", "third", "y"}, v.texts("#rows a"))

	v.click("[data-key=time] button")
	assert.Equal(t, []string{"second", "y", "first", "third"}, v.texts("#rows a"))
	assert.Equal(t, []string{"2 ms", "150 µs", "9 µs", "0.5 µs"}, v.texts("#rows td:nth-child(2)"))
	v.press(kb.Tab, kb.Enter)
	assert.Equal(t, []string{"Measured error"}, v.texts("[aria-sort=descending]"))
	assert.Equal(t, []string{"third", "y", "first", "second"}, v.texts("#rows a"))
	assert.Equal(t, []string{"4.0e-2", "0", "2.0e-4", "–"}, v.texts("#rows td:nth-child(4)"))
	v.press(kb.Enter)
	assert.Equal(t, []string{"first", "y", "third", "second"}, v.texts("#rows a"))

	v.click("#rows tr:nth-child(3) a")
	assert.Equal(t, []string{"third"}, v.boxNames(".box.chosen"))
	assert.Equal(t, []string{"4.0e-2"}, v.panel()["Measured error"])
}

// lightness adds up the channels of the fill of each node's box.
func (v visitor) lightness(names ...string) (sums []int) {
	const sum = `getComputedStyle(e).fill.match(/\d+/g).reduce((sum, channel) => sum + Number(channel), 0)`
	for _, name := range names {
		sums = append(sums, each[int](v, labelOf(name)+" rect", sum)...)
	}
	require.Len(v.t, sums, len(names))
	return sums
}

func shadesByTimeAndByError(ctx context.Context, t *testing.T) {
	v := visit(ctx, t, residual(t), wideWindow)
	assert.Equal(t, []string{"NNPA", "CPU"}, v.texts("#legend li"))
	assert.IsIncreasing(t, v.lightness("first", "second"))

	v.pick("#shade", "E")
	assert.IsIncreasing(t, v.lightness("second", "y", "first"))
	assert.Equal(t, []string{"under 30 µs", "from 30 µs", "from 100 µs", "from 300 µs", "from 1 ms"},
		v.texts("#legend .key"))
	assert.Equal(t, []string{"Abs · CPU", "2 ms"}, v.texts(labelOf("second")+" text"))

	v.press(kb.ArrowDown)
	assert.IsIncreasing(t, v.lightness("third", "y", "first", "second"))
	assert.Contains(t, v.texts("#legend .key"), "from 3.0e-2")
}

func filtersByDevice(ctx context.Context, t *testing.T) {
	v := visit(ctx, t, residual(t), wideWindow)
	v.search("CPU")
	assert.Equal(t, []string{"second"}, v.boxNames(".box:not(.dim)"))
	v.press(kb.Escape)
	v.pick("#device", "N")
	assert.Equal(t, []string{"first", "third", "y"}, v.boxNames(".box:not(.dim)"))
	assert.Equal(t, []string{"first", "third", "y"}, v.texts("#rows a"))
	v.search("CPU AT A") // in the reasons of Abs and of Add
	assert.Equal(t, []string{"y"}, v.texts("#rows a"))
	v.press("?")
	assert.Equal(t, []string{"Nothing found"}, v.texts("#count"))
}

func linksToProducersAndReaders(ctx context.Context, t *testing.T) {
	v := visit(ctx, t, residual(t), wideWindow)
	v.click(labelOf("y"))
	assert.Equal(t, []string{"third (Tanh · NNPA)", "first (Tanh · NNPA)"}, v.panel()["Producers"], "as drawn")
	assert.Equal(t, []string{"y (Output)"}, v.panel()["Readers"])
	assert.Regexp(t, "on z16, about .* on NNPA", v.panel()["Cost"][1])

	v.click("#details dd + dd a")
	assert.Equal(t, []string{"first"}, v.boxNames(".box.chosen"))
	assert.Equal(t, []string{"second (Abs · CPU)", "y (Add · NNPA)"}, v.panel()["Readers"])
	box := v.bounds(labelOf("first"))
	lit := each[bounds](v, "#lit path", "e.getBoundingClientRect().toJSON()")
	require.Len(t, lit, 3)
	assert.InDelta(t, box.Top, lit[0].Bottom, 2)
	assert.InDelta(t, box.Bottom, lit[1].Top, 2)
	assert.InDelta(t, box.Bottom, lit[2].Top, 2)
}

func focusFollowsTheSearch(ctx context.Context, t *testing.T) {
	v := visit(ctx, t, described(t, tc.Chain(t, 120)), wideWindow)
	v.search("9/skip")
	v.press(kb.Enter)
	assert.Equal(t, []string{"layer9/skip"}, v.boxNames(":focus"))
	v.press(kb.Enter)
	assert.Equal(t, []string{"layer19/skip"}, v.boxNames(":focus"))
	assert.True(t, v.bounds("main").holds(v.bounds(":focus")))
	assert.Regexp(t, "^2 of 2 found", v.texts("#count")[0])
	v.do(chromedp.KeyEvent(kb.Enter, chromedp.KeyModifiers(chromedp.ModifierShift)))
	assert.Equal(t, []string{"layer9/skip"}, v.boxNames(":focus"))

	v.press(kb.Tab)
	assert.Len(t, v.texts("#panel:focus"), 1)
	v.press(kb.Tab, kb.Enter, kb.Escape)
	assert.Equal(t, []string{"layer9/relu"}, v.boxNames(":focus"))
	v.press(kb.ArrowUp, kb.ArrowUp)
	assert.Equal(t, []string{"layer8/relu"}, v.boxNames(".box.chosen:focus"))
}

func panelMovesBelowTheGraph(ctx context.Context, t *testing.T) {
	v := visit(ctx, t, residual(t), wideWindow)
	assert.LessOrEqual(t, v.bounds("main").Right, v.bounds("#panel").Left)

	v.do(chromedp.EmulateViewport(narrowWindow, windowHeight))
	assert.LessOrEqual(t, v.bounds("main").Bottom, v.bounds("#panel").Top)
	assert.LessOrEqual(t, look[int](v, "document.documentElement.scrollWidth"), narrowWindow)
	v.search("third")
	v.press(kb.Enter, kb.Tab)
	window := bounds{Right: narrowWindow, Bottom: windowHeight}
	assert.True(t, window.holds(v.bounds("#panel:focus dd")))
	assert.True(t, v.bounds("main").holds(v.bounds(".box.chosen")))
	assert.Equal(t, []string{"third"}, v.panel()["Node"])
}

func looping(t *testing.T, name string) tc.Case {
	body := tc.Op(name+"/next", "Exp", name+"/value")
	return fromXToY(t, "[]", tc.Const("limit", "FLOAT", "float_val: 9")+
		tc.Loop(name, "x", "limit", body)+tc.Op("y", "Abs", name))
}

func framesLoopsAndBranches(ctx context.Context, t *testing.T) {
	v := visit(ctx, t, described(t, looping(t, "loop")), wideWindow)
	assert.Equal(t, []string{"loop condition", "loop body"}, v.texts(".frame text"))
	body := v.bounds(".frame:last-child")
	assert.True(t, body.holds(v.bounds(labelOf("loop/next"))))
	assert.False(t, body.holds(v.bounds(labelOf("loop/less"))))
	v.click(labelOf("loop/less"))
	assert.Regexp(t, "^the loop condition of loop", v.panel()["Inside"][0])
	assert.Regexp(t, `^loop/next \(Exp`, v.panel()["From the last turn"][0])

	v = visit(ctx, t, described(t, tc.Named(t, "cond_v2_true")), wideWindow)
	assert.Equal(t, []string{"then branch", "else branch"}, v.texts(".frame text"))
}

// hiddenEdges walks along the edges as the browser draws them, and counts those with a point within a box.
const hiddenEdges = `(() => {
  const outlines = [...document.querySelectorAll(".box")].map(box => {
    const { e: x, f: y } = box.transform.baseVal[0].matrix;
    const [width, height] = ["width", "height"].map(side => Number(box.querySelector("rect").getAttribute(side)));
    return { left: x + 1, top: y + 1, right: x + width - 1, bottom: y + height - 1 };
  });
  const isHidden = p => outlines.some(o => o.left < p.x && p.x < o.right && o.top < p.y && p.y < o.bottom);
  const pointsOf = path => Array.from({ length: path.getTotalLength() / 8 }, (_, i) => path.getPointAtLength(8 * i));
  return [...document.querySelectorAll("#edges path")].filter(path => pointsOf(path).some(isHidden)).length;
})()`

func edgesPassBesideBoxes(ctx context.Context, t *testing.T) {
	for _, c := range tc.All(t, "block_inverted_residual", "keras_gru", "loop_in_branch_v2", "nested_v1") {
		v := visit(ctx, t, described(t, c), wideWindow)
		assert.NotEmpty(t, v.texts("#edges path"), c.Name)
		assert.Zero(t, look[int](v, "%s", hiddenEdges), c.Name)
	}
}

func namesStayText(ctx context.Context, t *testing.T) {
	const name = `</script></title><!--<img src=x onerror="document.title='ran'">`
	placed, _ := loaded(t, looping(t, name), tf2nnpkg.Options{KeepOnCPU: regexp.MustCompile("<img>")})
	placed.Calibration = &record.Calibration{Rows: 1, Ranges: []record.Range{{Input: name}}}
	v := visit(ctx, t, Describe(name, placed), wideWindow)
	v.search("/less")
	for _, place := range []string{"h1", "#notes p", "#rows a", "#details dd", "#details a", ".frame title"} {
		isWhole := regexp.MustCompile(regexp.QuoteMeta(name)).MatchString
		assert.True(t, slices.ContainsFunc(v.texts(place), isWhole), place)
	}
	assert.Empty(t, v.texts("img"))
	assert.Equal(t, name, look[string](v, "document.title"))
}

func showsThousandsOfOpsInParts(ctx context.Context, t *testing.T) {
	m := described(t, tc.Chain(t, 6000))
	v := visit(ctx, t, m, wideWindow)
	assert.Contains(t, v.texts("#notes p"), howToMeasure)
	assert.Len(t, v.texts(".box:not(.end)"), len(m.Ops))
	assert.Len(t, v.texts("#rows tr"), 200)
	v.click("#more")
	assert.Len(t, v.texts("#rows tr"), 400)
	assert.Equal(t, []string{m.Ops[200].Node}, v.texts(":focus"))

	// Only the boxes near the view are drawn, wherever the user scrolls to.
	const isDrawn = `e.getBoundingClientRect().width > 0`
	assert.Equal(t, []bool{true, false}, each[bool](v, ".box.end", isDrawn))
	v.press(kb.Escape, kb.End)
	v.do(chromedp.WaitVisible(chromedp.CSS(".box.end:last-child")))
}
