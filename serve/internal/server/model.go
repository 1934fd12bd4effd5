package server

import (
	"context"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"github.com/tf2nnpkg/tf2nnpkg/backend/infer"
	"github.com/tf2nnpkg/tf2nnpkg/serve/internal/metrics"
)

// model is a name that is served, and the package that answers to it.
type model struct {
	server     *Server
	name, path string
	metrics    *metrics.Model
	// admitted counts the requests that are under way.
	admitted atomic.Int64

	// swapping guards current, which is nil before the first load and after the end.
	swapping sync.RWMutex
	current  *instance

	// loading lets one load run at a time, and guards tried.
	loading sync.Mutex
	// tried is the stamp of the files that were loaded last, whether that worked or not.
	tried stamp
}

// acquire gives the instance in service, which stays open until it is released.
func (m *model) acquire() (*instance, error) {
	m.swapping.RLock()
	defer m.swapping.RUnlock()
	if m.current == nil {
		return nil, refuse(http.StatusServiceUnavailable, "the model %q is not ready", m.name)
	}
	m.current.users.Add(1)
	return m.current, nil
}

// replace puts an instance in service, and closes the old one once its requests are answered.
func (m *model) replace(next *instance) {
	m.swapping.Lock()
	old := m.current
	m.current = next
	m.swapping.Unlock()
	if old != nil {
		old.close()
	}
}

func (m *model) isLoaded() bool {
	m.swapping.RLock()
	defer m.swapping.RUnlock()
	return m.current != nil
}

// describe gives the signatures in service, the default first. They are to be described, and not run.
func (m *model) describe() ([]*instance, error) {
	i, err := m.acquire()
	if err != nil {
		return nil, err
	}
	defer i.release()
	return i.signatures(), nil
}

// accuracy gives the state of the accuracy check of the instance in service:
// that of a signature which the check keeps in float32, or else of the default.
func (m *model) accuracy() infer.Accuracy {
	i, err := m.acquire()
	if err != nil {
		return infer.Accuracy{}
	}
	defer i.release()
	for _, each := range i.signatures() {
		state := each.Accuracy()
		if state.Warning != nil {
			return state
		}
	}
	return i.Accuracy()
}

// admit lets answer run, within the deadline, if there is room for one more request and for the bytes that it declares.
func (m *model) admit(
	ctx context.Context, protocol string, bytes int64, answer func(context.Context, *instance) error,
) (err error) {
	s := m.server
	start := time.Now()
	defer func() { m.metrics.Answered(protocol, statusOf(err), time.Since(start)) }()
	if bytes > s.config.MaxBody {
		return s.bodyTooLarge()
	}
	admitted := m.admitted.Add(1)
	defer m.admitted.Add(-1)
	fits := s.holdBytes(bytes)
	defer s.releaseBytes(bytes)
	if admitted > int64(s.config.Queue) || !fits {
		return m.queueFull()
	}
	i, err := m.acquire()
	if err != nil {
		return err
	}
	defer i.release()
	ctx, cancel := context.WithTimeout(ctx, s.config.RequestTimeout)
	defer cancel()
	return answer(ctx, i)
}

func (m *model) queueFull() error {
	return refuse(http.StatusTooManyRequests, "the queue of the model %q is full; try again later", m.name)
}
