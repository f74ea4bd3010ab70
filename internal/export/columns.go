package export

import (
	"maps"
	"slices"
	"strings"

	"github.com/tacho-telemetry/tacho"
)

// A table's last columns depend on its sessions: their channels and states, or their rules' own
// measures, and their metadata. The files of a dataset are asked for one at a time, so its plan
// lists those columns, and the request for each file repeats the list.

// maxListedColumns bounds that list.
const maxListedColumns = 2000

// kindNames are how the list names the kinds.
var kindNames = map[kind]string{text: "text", number: "number", integer: "integer", boolean: "boolean"}

// columns returns all the columns of the table, as the request shapes it.
func (j *Job) columns() ([]column, error) {
	if j.request.Table == Summary {
		return j.summaryColumns(), nil
	}
	columns := []column{required("session_id", text)}
	if j.table.timed {
		columns = append(columns, optional("road_user", text))
	}
	for _, c := range j.table.columns {
		if j.isFromFolder(c.name) {
			continue
		}
		columns = append(columns, c)
		if c == timestampColumn && j.request.Around != "" {
			columns = append(columns, required("window", integer), required("t_relative", number))
		}
	}
	columns = slices.Concat(columns, j.named, j.table.afterNamed)
	for _, c := range j.meta {
		columns = append(columns, c.column)
	}

	taken := map[string]bool{}
	for _, c := range columns {
		if taken[c.name] || j.isFromFolder(c.name) {
			return nil, badRequest("channel: %s has the name of another column here: choose channels without it", c.name)
		}
		taken[c.name] = true
	}
	return columns, nil
}

// isFromFolder reports whether readers get a column from the name of a dataset's folder, and not from the file.
func (j *Job) isFromFolder(name string) bool { return j.request.Part && name == dateColumn.name }

// chooseColumns settles the columns that depend on the sessions, once every session is added.
func (j *Job) chooseColumns() error {
	if j.table.wide {
		j.named = j.wideColumns()
	}
	if j.request.Part {
		return j.takeListedColumns()
	}
	if j.table.hasMetadata {
		j.meta = metaColumns(j.metaKeys.kinds)
		j.warn(j.metaKeys.limitWarnings()...)
		j.warn(j.metaKeys.warnings(j.meta)...)
	}
	for _, c := range j.named {
		j.Columns = append(j.Columns, kindNames[c.kind]+":"+c.name)
	}
	for _, c := range j.meta {
		j.Columns = append(j.Columns, kindNames[c.kind]+":"+metaParameter+c.key)
	}
	return nil
}

// wideColumns returns the channels that the request wants, and then the states.
func (j *Job) wideColumns() []column {
	names := slices.Concat(j.channelNames(), j.stateNames())
	if len(j.Sessions) == 0 {
		names = slices.Compact(slices.Sorted(slices.Values(j.request.Channels)))
	}
	var columns []column
	for _, name := range names {
		switch {
		case !j.request.wants(name):
		case j.states[name] != "" || name == tacho.Gear || name == tacho.TurnSignal:
			columns = append(columns, optional(name, text))
		default:
			columns = append(columns, optional(name, number))
		}
	}
	return columns
}

func (j *Job) channelNames() []string {
	return slices.SortedFunc(maps.Keys(j.channels), tacho.CompareChannels)
}

func (j *Job) stateNames() []string { return slices.Sorted(maps.Keys(j.states)) }

// takeListedColumns gives one file of a dataset the columns that its request lists. The first
// release's command lists none. It gets each session's own channels, and nothing else that varies.
func (j *Job) takeListedColumns() error {
	if j.table.wide && len(j.request.Columns) == 0 {
		return nil
	}
	named, meta, err := parseColumns(j.request.Columns)
	if err != nil {
		return err
	}
	takesNamed := j.table.wide || j.table.hasMeasures
	hasCounts := slices.ContainsFunc(named, func(c column) bool { return c.kind == integer })
	if (len(named) > 0 && !takesNamed) || (len(meta) > 0 && !j.table.hasMetadata) || (hasCounts && j.table.wide) {
		return badRequest("column: the list is not that of a plan of the table %s", j.request.Table)
	}
	for _, own := range j.named {
		isOtherKind := func(c column) bool { return c.name == own.name && c.kind != own.kind }
		if j.table.wide && slices.ContainsFunc(named, isOtherKind) {
			return badRequest("column: %s is of the type %s here", own.name, kindNames[own.kind])
		}
	}
	j.named = named
	j.meta = meta
	return nil
}

// parseColumns reads the list that a plan gave.
func parseColumns(list []string) (named []column, meta []metaColumn, err error) {
	if len(list) > maxListedColumns {
		return nil, nil, badRequest("column: %d are over a dataset's limit of %d: choose fewer channels",
			len(list), maxListedColumns)
	}
	metaKinds := map[string]kind{}
	for _, item := range list {
		kindName, name, _ := strings.Cut(item, ":")
		k, isKind := kindNamed(kindName)
		key, isMeta := strings.CutPrefix(name, metaParameter)
		switch {
		case isKind && isMeta && k != integer:
			metaKinds[key] = k
		case isKind && k != boolean && tacho.CheckName(name) == nil:
			named = append(named, optional(name, k))
		default:
			return nil, nil, badRequest("column: %.80q is not a column as a plan lists it", item)
		}
	}
	return named, metaColumns(metaKinds), nil
}

func kindNamed(name string) (kind, bool) {
	for k, known := range kindNames {
		if known == name {
			return k, true
		}
	}
	return 0, false
}

func indexOfColumn(columns []column, name string) int {
	return slices.IndexFunc(columns, func(c column) bool { return c.name == name })
}
