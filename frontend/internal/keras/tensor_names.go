package keras

// applyAndName calls one of a model's layers, and names the results as an .info file does.
// Only a model within a model shows its own layers: a wrapper or a loop gives them other shapes, or many values.
func (w *walk) applyAndName(l *layer, at reference, positional []any, keywords object) (results []signal) {
	apply := func() { results = w.apply(l, w.prefix+at.layer, positional, keywords) }
	if l.network != nil {
		apply()
	} else {
		w.Unnamed(apply)
	}
	for i, y := range results {
		at.result = i
		w.NameTensor(y.Value, w.prefix+end{reference: at}.name())
	}
	return results
}
