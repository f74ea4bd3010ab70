package roster

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/tacho-telemetry/tacho/internal/blob"
)

// Each seating, and each freeing of a seat, is a file that never changes, in a folder for
// its day in UTC. Its name says when it was, and has digests of the rig and of the person.
// So who sat at a rig at any moment takes a listing of a few days and one read, however
// long the history is, and ingesters need no lock.

const (
	seatsDir   = "seats"
	seatFormat = "tacho.seat/1"

	// seatsEndAt is the hour of the night at which a seat that nobody has freed ends.
	seatsEndAt = 4
	// A seat lasts at least shortestSeat, and so at most longestSeat, even when the clocks go back.
	shortestSeat = time.Hour
	longestSeat  = 27 * time.Hour

	// answerLifetime is how long SeatedAt repeats an answer, and maxAnswers how many it keeps.
	answerLifetime = 10 * time.Second
	maxAnswers     = 4096
)

// Seat says that the drives with no driver that start on a rig are a person's.
type Seat struct {
	Rig    string    `json:"rig,omitempty"`
	Person string    `json:"person,omitempty"`
	From   time.Time `json:"from"`
	// Until is when the seat ends, unless it is freed or taken before.
	Until time.Time `json:"until,omitzero"`
}

type seatFile struct {
	Format string `json:"format"`
	Seat
}

// seatName is what the name of a seat's file says. rig and person are digests.
type seatName struct {
	from        time.Time
	rig, person string
}

// nobody is the person in the name of a file that frees a seat.
const nobody = "free"

func digest(text string) string { return fmt.Sprintf("%.12x", sha256.Sum256([]byte(Key(text)))) }

func dayDir(t time.Time) string { return path.Join(seatsDir, t.UTC().Format(time.DateOnly)) }

func (n seatName) path() string {
	return path.Join(dayDir(n.from), fmt.Sprintf("%017d-%s-%s.json", n.from.UnixMicro(), n.rig, n.person))
}

// listSeats returns the files of one day, oldest first.
func (b *Book) listSeats(dir string) ([]seatName, error) {
	files, err := b.blobs.List(dir)
	if err != nil {
		return nil, err
	}
	var names []seatName
	for _, file := range files {
		stem, isJSON := strings.CutSuffix(file, ".json")
		parts := strings.Split(stem, "-")
		micros, err := strconv.ParseInt(parts[0], 10, 64)
		if isJSON && len(parts) == 3 && err == nil {
			names = append(names, seatName{from: time.UnixMicro(micros).UTC(), rig: parts[1], person: parts[2]})
		}
	}
	return names, nil
}

// latestSeats returns each rig's last file up to a moment, of those that may still count then.
func (b *Book) latestSeats(moment time.Time) (map[string]seatName, error) {
	const day = 24 * time.Hour
	latest := map[string]seatName{}
	for t := moment.Add(-longestSeat).Truncate(day); !t.After(moment); t = t.Add(day) {
		names, err := b.listSeats(dayDir(t))
		if err != nil {
			return nil, err
		}
		for _, name := range names {
			if !name.from.After(moment) {
				latest[name.rig] = name
			}
		}
	}
	return latest, nil
}

// readSeat returns the seat in a file, or the zero Seat if it is nobody's at a moment.
func (b *Book) readSeat(name seatName, moment time.Time) (Seat, error) {
	if name.person == nobody {
		return Seat{}, nil
	}
	var file seatFile
	err := b.blobs.ReadJSON(name.path(), seatFormat, &file)
	if errors.Is(err, fs.ErrNotExist) {
		return Seat{}, nil // Its person has just been erased.
	}
	if err != nil || !moment.Before(file.Until) {
		return Seat{}, err
	}
	return file.Seat, nil
}

// Occupant returns who was seated at a rig at a moment, as the store has it now. A person
// who has since been merged counts as the one they joined, and one who was removed as nobody.
func (b *Book) Occupant(rig string, moment time.Time) (person Person, found bool, err error) {
	latest, err := b.latestSeats(moment)
	name, wasTaken := latest[digest(rig)]
	if err != nil || !wasTaken {
		return Person{}, false, err
	}
	seat, err := b.readSeat(name, moment)
	if err != nil || seat.Person == "" {
		return Person{}, false, err
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	current, err := b.read() // Another ingester may have added the person a moment ago.
	if err != nil {
		return Person{}, false, err
	}
	person, found = current.Resolve(seat.Person)
	return person, found, nil
}

// SeatedAt returns the id of whoever was seated at a rig when a drive started, or "".
// It may be asked often, since it reads the store for a drive only once in ten seconds.
func (b *Book) SeatedAt(rig string, started time.Time) (personID string, err error) {
	current, err := b.Current()
	if err != nil || rig == "" || !current.HasPeople() {
		return "", err
	}
	question := seatQuestion{rig: rig, started: started.UnixMicro()}
	if id, known := current.seated.get(question); known {
		return id, nil
	}
	person, _, err := b.Occupant(rig, started)
	if err != nil {
		return "", err
	}
	current.seated.put(question, person.ID)
	return person.ID, nil
}

// clockSkew is how far ahead of this one's the clock of another ingester may be.
const clockSkew = time.Minute

// Seats returns the seats that are taken now, in no order. One whose file is damaged is nobody's.
func (b *Book) Seats() ([]Seat, error) {
	now := time.Now()
	latest, err := b.latestSeats(now.Add(clockSkew))
	if err != nil {
		return nil, err
	}
	var seats []Seat
	for _, name := range latest {
		seat, err := b.readSeat(name, now)
		if err != nil && !errors.Is(err, blob.ErrDamaged) {
			return nil, err
		}
		if seat.Person != "" {
			seats = append(seats, seat)
		}
	}
	return seats, nil
}

// Seat puts a person at a rig from now on, in place of whoever is there, and frees any other
// seat of theirs. The seat ends by itself in the night, by the clocks of a zone.
func (b *Book) Seat(rig, personID string, zone *time.Location) error {
	if err := checkName("", "rig", rig); err != nil {
		return err
	}
	seats, err := b.Seats()
	if err != nil {
		return err
	}
	for _, seat := range seats {
		if seat.Person != personID || Key(seat.Rig) == Key(rig) {
			continue
		}
		if err := b.FreeSeat(seat.Rig); err != nil {
			return err
		}
	}
	name, err := b.nextSeatName(rig, digest(personID))
	if err != nil {
		return err
	}
	return b.saveSeat(name, Seat{Rig: rig, Person: personID, Until: endOfSeat(name.from, zone)})
}

// FreeSeat makes a rig's next drives nobody's.
func (b *Book) FreeSeat(rig string) error {
	name, err := b.nextSeatName(rig, nobody)
	if err != nil {
		return err
	}
	return b.saveSeat(name, Seat{})
}

// nextSeatName names a file that comes after the rig's last, even on a clock that is coarse or behind.
func (b *Book) nextSeatName(rig, person string) (seatName, error) {
	name := seatName{from: time.Now().UTC().Truncate(time.Microsecond), rig: digest(rig), person: person}
	latest, err := b.latestSeats(name.from.Add(clockSkew))
	if last := latest[name.rig]; !last.from.Before(name.from) {
		name.from = last.from.Add(time.Microsecond)
	}
	return name, err
}

func (b *Book) saveSeat(name seatName, seat Seat) error {
	seat.From = name.from
	err := b.blobs.SaveJSON(name.path(), seatFile{Format: seatFormat, Seat: seat}, blob.Create)
	if last := b.latest.Load(); last != nil {
		last.roster.seated.clear()
	}
	if errors.Is(err, fs.ErrExist) {
		return nil // A file with that name says the same.
	}
	return err
}

func endOfSeat(from time.Time, zone *time.Location) time.Time {
	earliest := from.Add(shortestSeat).In(zone)
	year, month, day := earliest.Date()
	if earliest.Hour() >= seatsEndAt {
		day++
	}
	return time.Date(year, month, day, seatsEndAt, 0, 0, 0, zone).UTC()
}

// seatNamesOf returns the file of every seat that some people have had, oldest first.
func (b *Book) seatNamesOf(ids []string) ([]seatName, error) {
	isTheirs := map[string]bool{}
	for _, id := range ids {
		isTheirs[digest(id)] = true
	}
	days, err := b.blobs.List(seatsDir)
	if err != nil {
		return nil, err
	}
	var theirs []seatName
	for _, day := range days {
		if _, err := time.Parse(time.DateOnly, day); err != nil {
			continue
		}
		names, err := b.listSeats(path.Join(seatsDir, day))
		if err != nil {
			return nil, err
		}
		for _, name := range names {
			if isTheirs[name.person] {
				theirs = append(theirs, name)
			}
		}
	}
	return theirs, nil
}

// SeatsOf returns every seat that some people have had, oldest first.
func (b *Book) SeatsOf(ids []string) ([]Seat, error) {
	names, err := b.seatNamesOf(ids)
	if err != nil {
		return nil, err
	}
	var seats []Seat
	for _, name := range names {
		seat, err := b.readSeat(name, name.from)
		if err != nil {
			return nil, err
		}
		seats = append(seats, seat)
	}
	return seats, nil
}

// ForgetSeats leaves nothing of a person in the seats. While the roster has the person, that
// includes those who were merged into them. Each of their seats becomes one that was freed,
// so that a late drive does not go to whoever sat there before.
func (b *Book) ForgetSeats(personID string) error {
	current, err := b.Current()
	if err != nil {
		return err
	}
	person, _ := current.LastRecord(personID)
	theirs := []string{personID}
	for _, merged := range current.MergedInto(person) {
		theirs = append(theirs, merged.ID)
	}
	names, err := b.seatNamesOf(theirs)
	if err != nil {
		return err
	}
	for _, name := range names {
		if err := b.saveSeat(seatName{from: name.from, rig: name.rig, person: nobody}, Seat{}); err != nil {
			return err
		}
		if err := b.blobs.Remove(name.path()); err != nil {
			return err
		}
	}
	return nil
}

type seatQuestion struct {
	rig     string
	started int64
}

// seatAnswers remembers what SeatedAt has said lately. The zero value is empty.
type seatAnswers struct {
	mu      sync.Mutex
	since   time.Time
	answers map[seatQuestion]string
}

func (s *seatAnswers) get(question seatQuestion) (person string, known bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	person, known = s.answers[question]
	return person, known && time.Since(s.since) < answerLifetime
}

func (s *seatAnswers) put(question seatQuestion, person string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.answers == nil || len(s.answers) >= maxAnswers || time.Since(s.since) >= answerLifetime {
		s.answers = map[seatQuestion]string{}
		s.since = time.Now()
	}
	s.answers[question] = person
}

func (s *seatAnswers) clear() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.answers = nil
}
