package logfile

// This file gives rows of their own to the road users that roadusers.go reads, and checks them.

import (
	"fmt"
	"slices"
	"strings"

	"github.com/tacho-telemetry/tacho"
	"github.com/tacho-telemetry/tacho/internal/frame"
)

// scene is one reading's view of everybody in a table's rows. The other road users
// travel within the trainee's row until that is finished, and so keep its time.
type scene struct {
	quantities
	trainee      placement
	others       []*sceneMember // in the order of a row's others
	declarations map[string]*tacho.RoadUser
}

// sceneMember is a road user with columns of its own.
type sceneMember struct {
	layout    *layout
	placement placement
	speeds    *speedometer
	checker   *checker
}

func newScene(l *layout) (*scene, error) {
	s := &scene{declarations: map[string]*tacho.RoadUser{}}
	var err error
	if s.trainee, err = s.include(quantities{l.deriver.channels, l.stateNames()}); err != nil {
		return nil, err
	}
	for _, user := range l.roadUsers {
		if err := s.add(user); err != nil {
			return nil, fmt.Errorf("%s: %s: %w", roadUsersKey, user.owner, err)
		}
	}
	return s, nil
}

func (s *scene) add(user *layout) error {
	placement, err := s.include(quantities{user.deriver.channels, user.stateNames()})
	if err != nil {
		return err
	}
	for i, f := range user.channels {
		if drives := s.channels[placement.values[i]].Tolerance; f.Tolerance != nil && *f.Tolerance != drives {
			err := fmt.Errorf("%s has the tolerance %g elsewhere, and a channel has one for all road users", f.name, drives)
			return user.withLine(err, f)
		}
	}
	s.declarations[user.owner], err = user.trainee.profile.RoadUsers[user.owner].declaration(user.owner)
	if err != nil {
		return err
	}
	s.others = append(s.others, &sceneMember{
		layout:    user,
		placement: placement,
		speeds:    newSpeedometer(user, func(*Row) error { return nil }), // It changes the rows in place.
		checker:   newChecker(user, false),
	})
	return nil
}

// measuresSpeeds reports whether the trainee's rows must wait for a speedometer of the scene.
func (s *scene) measuresSpeeds() bool {
	return slices.ContainsFunc(s.others, func(m *sceneMember) bool { return m.speeds.isOn })
}

// derive works out the channels of the others in a row, which has its final time.
func (s *scene) derive(row *Row) error {
	for i, m := range s.others {
		other := row.others[i]
		other.T = row.T
		m.layout.deriver.apply(other)
		if err := m.speeds.add(other); err != nil {
			return err
		}
	}
	return nil
}

// finish measures the rows that still wait.
func (s *scene) finish() error {
	for _, m := range s.others {
		if err := m.speeds.finish(); err != nil {
			return err
		}
	}
	return nil
}

func (s *scene) wildPositions() (count int) {
	for _, m := range s.others {
		count += m.speeds.wild
	}
	return count
}

// split emits a finished row, and then one for each other road user that is in the scene at its time.
func (s *scene) split(row *Row, emit func(*Row) error) error {
	if len(s.others) == 0 {
		return emit(row)
	}
	if err := emit(s.widen(row, s.trainee)); err != nil {
		return err
	}
	for i, m := range s.others {
		other := row.others[i]
		if other.isEmpty() {
			continue
		}
		m.checker.add(other)
		if err := emit(s.widen(other, m.placement)); err != nil {
			return err
		}
	}
	return nil
}

// refusal returns an error if a road user's values contradict a unit that was assumed.
// Its acceleration is no evidence, since scripted traffic may start at full speed.
func (s *scene) refusal() error {
	for _, m := range s.others {
		c := m.checker
		for _, check := range []func() error{c.checkTopSpeed, c.checkSpeedAgainstPositions, c.checkPedalUnits} {
			if err := check(); err != nil {
				return err
			}
		}
	}
	return nil
}

// maxWarnedRoadUsers keeps the warnings of a large scene within those that a session may have.
const maxWarnedRoadUsers = 20

func (s *scene) warnings() []string {
	var warnings []string
	for _, m := range s.others {
		if doubts := m.doubts(); len(doubts) > 0 {
			warnings = append(warnings, fmt.Sprintf("The road user %s %.800s.", m.layout.owner, strings.Join(doubts, ", and ")))
		}
	}
	if more := len(warnings) - maxWarnedRoadUsers; more > 0 {
		warnings = append(warnings[:maxWarnedRoadUsers], fmt.Sprintf("Further road users with a warning: %d.", more))
	}
	return warnings
}

// doubts returns phrases that follow the road user's id.
func (m *sceneMember) doubts() []string {
	c := m.checker
	if c.rows == 0 {
		return []string{"has no value in any row"}
	}
	var doubts, lacking []string
	for own, name := range frame.Positions {
		axis := m.layout.frame.Axes[own].Index
		if axis != frame.Z && !m.layout.deriver.outputs.has(frame.Positions[axis]) {
			lacking = append(lacking, name)
		}
	}
	if len(lacking) > 0 {
		doubts = append(doubts, fmt.Sprintf("has no %s, so its place is not known", strings.Join(lacking, " or ")))
	}
	if ratio, contradict := c.positionsContradictSpeed(); contradict {
		doubts = append(doubts, fmt.Sprintf("has a speed that is %.2g times what its positions say", ratio))
	}
	for _, f := range slices.Concat(m.layout.channels, m.layout.inputs) {
		if doubt := m.doubtOf(f); doubt != "" {
			doubts = append(doubts, doubt)
		}
	}
	return append(doubts, c.blankDoubts()...)
}

// doubtOf returns a phrase about one of the road user's channels or inputs, or "".
func (m *sceneMember) doubtOf(f *field) string {
	same := m.layout.traineesField(f.name)
	isScaled := func(f *field) bool { return f.Scale != nil || f.Offset != 0 }
	switch {
	case f.low > f.high && len(f.Map) == 0:
		return fmt.Sprintf("has no value in the column %.80q", f.title)
	case same != nil && f.index != noColumn && isScaled(same) && !isScaled(f):
		return fmt.Sprintf("lacks the trainee's scale or offset for %s (scale: 1 confirms that)", f.name)
	case same != nil && same.unit == f.unit:
		return "" // Whatever is assumed has been said of the trainee, or has been confirmed.
	case m.checker.unitStaysAssumed(f):
		return fmt.Sprintf("is assumed to have %s in %s", f.name, f.unit)
	}
	return ""
}
