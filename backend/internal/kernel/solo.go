package kernel

// Solos gives each of a team's workers a team of its own, on which a task can run whole routines.
func (t *Team) Solos() map[*Worker]*Team {
	solos := map[*Worker]*Team{}
	for _, w := range t.workers {
		solo := NewTeam(NewPool(1), t.Set) // a pool of one has no helpers to end
		solo.workers[0] = w
		solos[w] = solo
	}
	return solos
}
