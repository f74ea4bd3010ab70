package roster

// Namer gives all the spellings of a driver one name: a person's own, or else the first
// spelling that it is asked about. It is for one goroutine at a time.
type Namer struct {
	roster *Roster
	names  map[string]string // by identity
}

// NewNamer returns one that has not been asked about anybody.
func (r *Roster) NewNamer() *Namer { return &Namer{roster: r, names: map[string]string{}} }

// Name returns what to call a driver.
func (n *Namer) Name(driver string) string {
	if !n.roster.HasPeople() {
		return driver
	}
	identity := n.roster.Identity(driver)
	if _, known := n.names[identity]; !known {
		n.names[identity] = n.roster.NameOf(driver)
	}
	return n.names[identity]
}
