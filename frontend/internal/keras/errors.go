package keras

import (
	"cmp"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/tf2nnpkg/tf2nnpkg/internal/build"
	"github.com/tf2nnpkg/tf2nnpkg/internal/fault"
)

// errNeedsPython marks what only Keras itself can make sense of. Its advice is to export the model.
var errNeedsPython = errors.New("is not supported")

// refuse unwinds for something that a SavedModel would spell out. The text names it, as in "a sparse input".
func refuse(format string, args ...any) {
	build.Check(fault.Errorf(fault.ErrUnsupported, "%s %w", fmt.Sprintf(format, args...), errNeedsPython))
}

// unsupported unwinds with a message that has its own advice.
func unsupported(format string, args ...any) {
	build.Check(fault.Errorf(fault.ErrUnsupported, format, args...))
}

// damaged unwinds for something that Keras does not write.
func damaged(format string, args ...any) {
	build.Check(fault.Errorf(fault.ErrDamaged, format, args...))
}

func failOption(format string, args ...any) {
	build.Check(fault.Errorf(fault.ErrOption, format, args...))
}

// blame names a layer in an error, unless that names a layer within it.
func (l *layer) blame(path string, err error) error {
	if err == nil || errors.As(err, &build.NodeError{}) {
		return err
	}
	if errors.Is(err, errNeedsPython) {
		err = fmt.Errorf("%w; %s", err, l.from.exportAdvice())
	}
	class := strings.Trim(strconv.Quote(l.class), `"`)
	return build.Blame(fmt.Sprintf("layer %q (%s)", path, class), err)
}

// exportLine takes Keras's module and the file. It works around two things. Keras 3 loads a Lambda without its
// module's imports, which only Python's built-in names can then supply. And export leaves augmentation layers live.
const exportLine = `import builtins, functools, tensorflow, %[1]s; ` +
	`vars(builtins).update(tf=tensorflow, keras=%[1]s); ` +
	`m = %[1]s.models.load_model(%[2]q, compile=False, safe_mode=False); ` +
	`m.__call__ = functools.partial(m.__call__, training=False); m.export("exported")`

// exportAdvice tells how to make a SavedModel of the file. Keras 3 does not load all that Keras 2 wrote.
func (s *source) exportAdvice() string {
	module := "tf_keras"
	if s.isKeras3() {
		module = "keras"
	}
	return "if you trust the file, export it as a SavedModel and compile that folder. " +
		"In this line of Python, pass any classes or functions of your own as custom_objects, " +
		"and put any other name that a Lambda uses beside tf: " +
		fmt.Sprintf(exportLine, module, cmp.Or(s.path, "FILE"))
}
