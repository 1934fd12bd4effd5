package server

// addProvenance adds to a model's metadata which package is in service, and what made it.
// TensorFlow Serving's metadata does without, since its clients may refuse a field that its protocol lacks.
func (m *model) addProvenance(metadata object) error {
	i, err := m.acquire()
	if err != nil {
		return err
	}
	defer i.release()
	metadata["sha256"] = i.opened.SHA256()
	metadata["provenance"] = i.opened.Provenance()
	return nil
}
