// Package savedmodel reads a SavedModel, and freezes it: each variable becomes a constant with its value in the checkpoint.
package savedmodel

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"google.golang.org/protobuf/encoding/prototext"
	"google.golang.org/protobuf/proto"

	"github.com/tf2nnpkg/tf2nnpkg/frontend/internal/graphdef"
	"github.com/tf2nnpkg/tf2nnpkg/internal/files"
	"github.com/tf2nnpkg/tf2nnpkg/internal/limits"
	"github.com/tf2nnpkg/tf2nnpkg/internal/suggest"
	"github.com/tf2nnpkg/tf2nnpkg/internal/tfproto"
)

// Model is a frozen graph with one of its signatures. Its constants are valid until Close.
type Model struct {
	Graph     *tfproto.GraphDef
	Signature *tfproto.SignatureDef
	checkpoint
}

// Open reads the SavedModel in a folder. Errors do not repeat the folder.
func Open(dir, key string) (*Model, error) {
	saved, err := read(dir)
	if err != nil {
		return nil, err
	}
	graphs := saved.GetMetaGraphs()
	if len(graphs) == 0 {
		return nil, errors.New("its saved_model.pb holds no graph; if that is a frozen GraphDef, give it to --graphdef")
	}
	meta := graphs[max(slices.IndexFunc(graphs, func(g *tfproto.MetaGraphDef) bool {
		return slices.Equal(g.GetMetaInfoDef().GetTags(), []string{"serve"})
	}), 0)]
	m := &Model{Graph: meta.GetGraphDef(), Signature: meta.GetSignatureDef()[key], checkpoint: checkpoint{dir: dir, shards: map[int32]*files.Contents{}}}
	if m.Signature == nil {
		keys := slices.DeleteFunc(slices.Sorted(maps.Keys(meta.GetSignatureDef())), func(key string) bool { return strings.HasPrefix(key, "__") })
		if len(keys) == 0 {
			return nil, errors.New("it has no signature; export it again with model.export(folder), or with tf.saved_model.save(model, folder, signatures=function)")
		}
		return nil, fmt.Errorf("it has no signature %q%s; choose one of %q with --signature", key, suggest.Hint(key, slices.Values(keys)), keys)
	}
	if err = graphdef.Check(m.Graph); err == nil {
		err = m.freeze()
	}
	if err != nil {
		return nil, errors.Join(err, m.Close())
	}
	return m, nil
}

func read(dir string) (*tfproto.SavedModel, error) {
	if info, err := os.Stat(dir); err != nil {
		return nil, fmt.Errorf("%w; check --saved-model", files.Cause(err))
	} else if !info.IsDir() {
		return nil, notAFolder(dir)
	}
	saved := &tfproto.SavedModel{}
	data, err := files.Read(filepath.Join(dir, "saved_model.pb"), limits.GraphBytes)
	if err == nil {
		if err = (proto.UnmarshalOptions{DiscardUnknown: true, RecursionLimit: graphdef.MessageDepth}).Unmarshal(data, saved); err != nil {
			if _, why := graphdef.Decode(data); why != nil && !errors.Is(why, graphdef.ErrSavedModel) {
				err = why
			}
			return nil, fmt.Errorf("saved_model.pb is not a whole SavedModel: %w", err)
		}
		return saved, nil
	}
	if data, textErr := files.Read(filepath.Join(dir, "saved_model.pbtxt"), limits.TextGraphBytes); textErr == nil {
		return saved, prototext.UnmarshalOptions{DiscardUnknown: true, RecursionLimit: graphdef.MessageDepth}.Unmarshal(files.Text(data), saved)
	}
	if inner, _ := fs.Glob(os.DirFS(dir), "*/saved_model.pb"); len(inner) > 0 {
		return nil, fmt.Errorf("saved_model.pb: %w; give the folder that holds it, such as %s", err, filepath.Join(dir, filepath.Dir(inner[len(inner)-1])))
	}
	return nil, fmt.Errorf("saved_model.pb: %w; give the folder that model.export or tf.saved_model.save wrote", err)
}

// notAFolder says what a file is, if it is one of the kinds that people bring.
func notAFolder(path string) error {
	contents, err := files.Map(path, limits.GraphBytes)
	if err != nil {
		return err
	}
	defer contents.Close()
	if _, err := graphdef.Decode(contents.Data); err != nil {
		return err
	}
	return errors.New("it is a frozen GraphDef; give it to --graphdef")
}
