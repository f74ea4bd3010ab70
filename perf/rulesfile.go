package perf

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/goccy/go-yaml"
	"github.com/goccy/go-yaml/ast"
	"github.com/goccy/go-yaml/parser"

	"github.com/tacho-telemetry/tacho/internal/hint"
)

// ParseRules reads a rules file, which is YAML. What it leaves out keeps its
// default. An error starts with the line of the mistake.
func ParseRules(text []byte) (*Rules, error) {
	text = bytes.ReplaceAll(bytes.TrimPrefix(text, []byte("\xef\xbb\xbf")), []byte("\r\n"), []byte("\n"))
	file, err := parser.ParseBytes(text, 0)
	if syntax, ok := errors.AsType[yaml.Error](err); ok && syntax.GetToken() != nil {
		return nil, fmt.Errorf("line %d: %s", syntax.GetToken().Position.Line, syntax.GetMessage())
	} else if err != nil {
		return nil, err
	}
	var top ast.Node
	for _, doc := range file.Docs {
		if top != nil && doc.Body != nil {
			return nil, at(doc.Body, "the rules must be one YAML document")
		}
		top = cmp.Or(top, doc.Body)
	}

	name, b := "rules", book{Base: defaultRuleSet(), Scenarios: map[string]ruleSet{}}
	var scenarios ast.Node
	err = b.Base.read(top, map[string]func(ast.Node) error{
		"name": func(n ast.Node) (err error) { name, err = scalar(n); return err },
		"scenarios": func(n ast.Node) error {
			scenarios = n
			return entries(n, func(string, ast.Node, ast.Node) error { return nil })
		},
	})
	if err != nil {
		return nil, err
	}
	err = entries(scenarios, func(scenario string, _, value ast.Node) error {
		s := b.Base.clone()
		err := s.read(value, nil)
		b.Scenarios[scenario] = s
		return err
	})
	if err != nil {
		return nil, err
	}
	return newRules(name, b), nil
}

func at(n ast.Node, format string, args ...any) error {
	return fmt.Errorf("line %d: %s", n.GetToken().Position.Line, fmt.Sprintf(format, args...))
}

func entries(n ast.Node, visit func(name string, key, value ast.Node) error) error {
	if n == nil || n.Type() == ast.NullType {
		return nil
	}
	mapping, ok := n.(*ast.MappingNode)
	if !ok {
		return at(n, "expected lines of the form name: value")
	}
	for _, entry := range mapping.Values {
		name, err := scalar(entry.Key)
		if err == nil {
			err = visit(name, entry.Key, entry.Value)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func scalar(n ast.Node) (string, error) {
	switch n.(type) {
	case *ast.StringNode, *ast.IntegerNode, *ast.FloatNode, *ast.BoolNode:
		return n.GetToken().Value, nil
	}
	return "", at(n, "expected one plain value")
}

// read applies a mapping of rules. extra takes the keys that are no rules.
func (s *ruleSet) read(n ast.Node, extra map[string]func(ast.Node) error) error {
	setters := s.setters()
	maps.Copy(setters, extra)
	keys := map[string]ast.Node{}
	err := entries(n, func(name string, key, value ast.Node) error {
		if keys[name] = key; setters[name] == nil {
			return at(key, "there is no rule %q%s", name, hint.Nearest(name, slices.Sorted(maps.Keys(setters))))
		}
		return setters[name](value)
	})
	if err != nil {
		return err
	}
	for _, pair := range []struct {
		low, high string
		ordered   bool
	}{
		{"stopped_mps", "moving_mps", s.StoppedSpeed < s.MovingSpeed},
		{"steering_centre_deg", "steering_turned_deg", s.SteeringCentre < s.SteeringTurned},
		{"earliest_reaction_s", "latest_reaction_s", s.EarliestReaction < s.LatestReaction},
		{"turn_start_deg", "turn_deg", s.TurnStart < s.TurnAngle},
	} {
		if !pair.ordered {
			return at(cmp.Or(keys[pair.low], keys[pair.high]), "%s must be less than %s", pair.low, pair.high)
		}
	}
	for _, kind := range s.Require {
		where := cmp.Or(keys["require"], keys["severity"], keys["marks"])
		if severity := cmp.Or(s.Severity[kind], s.Marks[kind]); severity == ignored {
			return at(where, "%s is required but off", kind)
		} else if severity == "" {
			kinds := slices.Concat(slices.Sorted(maps.Keys(s.Severity)), slices.Sorted(maps.Keys(s.Marks)))
			return at(where, "there is no fault %q to require%s", kind, hint.Nearest(kind, kinds))
		}
	}
	return nil
}

func (s *ruleSet) setters() map[string]func(ast.Node) error {
	setters := map[string]func(ast.Node) error{
		"severity": func(n ast.Node) error { return s.readSeverities(n, false) },
		"marks":    func(n ast.Node) error { return s.readSeverities(n, true) },
		"require":  s.readRequire,
		"all_turns": func(n ast.Node) error {
			b, ok := n.(*ast.BoolNode)
			if !ok {
				return at(n, "all_turns must be true or false")
			}
			s.AllTurns = b.Value
			return nil
		},
	}
	for field, value := range reflect.ValueOf(s).Elem().Fields() {
		if value.Kind() != reflect.Float64 {
			continue
		}
		name := field.Tag.Get("json")
		least, _ := strconv.ParseFloat(cmp.Or(field.Tag.Get("min"), "0"), 64)
		most, _ := strconv.ParseFloat(cmp.Or(field.Tag.Get("max"), "100000"), 64)
		setters[name] = func(n ast.Node) error {
			text, _ := scalar(n)
			v, err := strconv.ParseFloat(text, 64)
			if err != nil || !(v >= least && v <= most) {
				return at(n, "%s must be a number from %s to %s", name, trim(least), trim(most))
			}
			value.SetFloat(v)
			return nil
		}
	}
	return setters
}

func (s *ruleSet) readSeverities(n ast.Node, marks bool) error {
	return entries(n, func(kind string, key, value ast.Node) error {
		text, _ := scalar(value)
		severity := Severity(strings.ToLower(text))
		_, measured := s.Severity[kind]
		switch {
		case !slices.Contains([]Severity{Minor, Serious, Critical, ignored}, severity):
			return at(value, "the severity of %s must be minor, serious, critical or off", kind)
		case marks && (measured || slices.ContainsFunc(new(Report).fields(), func(f field) bool { return f.name == kind })):
			return at(key, "%s is found in the samples, so no mark can have its name", kind)
		case measured:
			s.Severity[kind] = severity
		case marks || s.Marks[kind] != "":
			s.Marks[kind] = severity
		default:
			return at(key, "there is no fault %q (a new kind of mark goes under marks)%s", kind, hint.Nearest(kind, slices.Sorted(maps.Keys(s.Severity))))
		}
		return nil
	})
}

func (s *ruleSet) readRequire(n ast.Node) error {
	list, ok := n.(*ast.SequenceNode)
	if !ok {
		return at(n, "require must be a list, such as [no_signal, speeding]")
	}
	s.Require = nil
	for _, item := range list.Values {
		kind, err := scalar(item)
		if err != nil {
			return err
		}
		s.Require = append(s.Require, kind)
	}
	return nil
}
