package catalog

import (
	"slices"
	"strconv"
	"strings"
)

// Grouping is what sessions are summed up by: one key, or several with commas between
// them. A key is one of the constants, or meta.KEY for a key of the metadata.
type Grouping string

// The keys. All gives one row, and goes with no other.
const (
	All        Grouping = "all"
	ByDriver   Grouping = "driver"
	ByPerson   Grouping = "person"
	ByClass    Grouping = "class"
	ByScenario Grouping = "scenario"
	ByRig      Grouping = "rig"
	ByDay      Grouping = "day"
	ByTag      Grouping = "tag"
	ByFault    Grouping = "fault"
)

// Groupings lists every key that has a fixed name.
var Groupings = []Grouping{All, ByDriver, ByPerson, ByClass, ByScenario, ByRig, ByDay, ByTag, ByFault}

const (
	// metaKeyPrefix starts a key of the metadata where a query names one.
	metaKeyPrefix = "meta."
	maxGroupKeys  = 8
)

// groupKey is one key of a Grouping, as SQL on a session's row.
type groupKey struct {
	Column
	// compared is equal for the sessions of a group.
	compared statement
	// shown sums up a group as the value that its row has, and is sorted by.
	shown statement
	// needsDrivers is set if they read the table drivers.
	needsDrivers bool
	// join gives a session a row for each group that it is in, if those can be several.
	join string
	// index carries the key and the totals, if any index does.
	index string
}

func columnKey(by Grouping) groupKey {
	column := statement{text: string(by)}
	return groupKey{Column: Column{string(by), Text}, compared: column, shown: column, index: string(by)}
}

func tagKey() groupKey {
	tag := statement{text: "coalesce(tag, '')"}
	return groupKey{Column: Column{string(ByTag), Text}, compared: tag, shown: tag, join: "LEFT JOIN tags USING (n)"}
}

func metadataKey(key string) groupKey {
	field := MetaPrefix + key
	return groupKey{
		Column:   Column{field, Scalar},
		compared: statement{extraCell("text"), []any{field}},
		shown:    statement{"min(" + extraCell("value") + ")", []any{field}},
	}
}

// groups is a Grouping that has been checked.
type groups struct {
	keys []groupKey
	// byFault splits each group by the kind of fault.
	byFault bool
}

func (g Grouping) parse() (groups, error) {
	var parsed groups
	if g == All {
		return parsed, nil
	}
	names := strings.Split(string(g), ",")
	if len(names) > maxGroupKeys {
		return groups{}, badParam("by", "%d keys are over the limit of %d", len(names), maxGroupKeys)
	}
	for i, name := range names {
		names[i] = strings.TrimSpace(name)
		if slices.Contains(names[:i], names[i]) {
			return groups{}, badParam("by", "has %.40q twice", names[i])
		}
		if err := parsed.add(Grouping(names[i])); err != nil {
			return groups{}, err
		}
	}
	return parsed, nil
}

func (g *groups) add(by Grouping) error {
	switch by {
	case ByDriver:
		g.keys = append(g.keys, driverKey())
	case ByPerson:
		g.keys = append(g.keys, personKey())
	case ByClass:
		g.keys = append(g.keys, classKey())
	case ByScenario, ByRig, ByDay:
		g.keys = append(g.keys, columnKey(by))
	case ByTag:
		g.keys = append(g.keys, tagKey())
	case ByFault:
		g.byFault = true
	case All:
		return badParam("by", "all goes with no other key")
	default:
		key, isMetadata := strings.CutPrefix(string(by), metaKeyPrefix)
		if !isMetadata || key == "" {
			return badParam("by", "%.40q is not driver, person, class, scenario, rig, day, tag, meta.KEY, fault or all", by)
		}
		g.keys = append(g.keys, metadataKey(key))
	}
	return nil
}

// keyColumns returns the columns that an aggregate starts with.
func (g groups) keyColumns() []Column {
	var columns []Column
	for _, key := range g.keys {
		columns = append(columns, key.Column)
	}
	return columns
}

// project returns the query for a row for each group, in order: its keys, and then some
// sums. Each of splitBy divides the groups further.
func (g groups) project(sums []statement, splitBy ...statement) projection {
	var p projection
	var shown, compared []statement
	var order []string
	if slices.ContainsFunc(g.keys, func(key groupKey) bool { return key.needsDrivers }) {
		p.join = " " + joinDrivers
	}
	for i, key := range g.keys {
		shown = append(shown, key.shown)
		compared = append(compared, key.compared)
		order = append(order, strconv.Itoa(i+1)+" NULLS LAST")
		p.join += " " + key.join
	}
	columns := commaList(slices.Concat(shown, sums))
	p.columns, p.columnArgs = columns.text, columns.args
	if groupBy := commaList(slices.Concat(compared, splitBy)); groupBy.text != "" {
		p.suffix, p.suffixArgs = "GROUP BY "+groupBy.text, groupBy.args
	}
	if len(order) > 0 {
		p.suffix += " ORDER BY " + strings.Join(order, ", ")
	}
	return p
}
