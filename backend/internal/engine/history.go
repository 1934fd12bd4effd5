package engine

// historyLength is enough for the scales of an image pyramid, and short enough to search at each turn of a long loop.
const historyLength = 32

// history holds the last items that were added. A run tends to ask for them in the order of the run before.
type history[T any] struct {
	items []*T
	// latest is the place of the item that was found or added last, and oldest that of the next to make room.
	latest, oldest int
}

// find gives an item that matches, or nil.
func (h *history[T]) find(matches func(*T) bool) *T {
	at := h.latest
	for range h.items {
		if matches(h.items[at]) {
			h.latest = at
			return h.items[at]
		}
		at++
		if at == len(h.items) {
			at = 0
		}
	}
	return nil
}

func (h *history[T]) add(item *T) {
	if len(h.items) < historyLength {
		h.latest = len(h.items)
		h.items = append(h.items, item)
		return
	}
	h.latest = h.oldest
	h.items[h.oldest] = item
	h.oldest = (h.oldest + 1) % historyLength
}
