package logfile

// This file finds the line of a mistake in a profile, and the key that was meant.

import (
	"errors"
	"fmt"
	"reflect"
	"slices"

	"github.com/goccy/go-yaml"
	"github.com/goccy/go-yaml/ast"
	"github.com/goccy/go-yaml/parser"
	"github.com/goccy/go-yaml/token"

	"github.com/tacho-telemetry/tacho/internal/hint"
)

// keyError is a mistake in what a profile has under some keys.
type keyError struct {
	error
	keys []string // from the outermost
}

func (e *keyError) Unwrap() error { return e.error }

// atKey says where in a profile a mistake is. Any keys that err has already are within these.
func atKey(err error, keys ...string) error {
	if inner, ok := errors.AsType[*keyError](err); ok {
		keys = slices.Concat(keys, inner.keys)
	}
	return &keyError{err, keys}
}

// keyLines lists the keys of a profile's text.
type keyLines []keyLine

type keyLine struct {
	keys     []string // those that it is under, and then its own
	position token.Position
}

// maxKeyDepth is that of a setting of a road user's column.
const maxKeyDepth = 5

// findKeys returns nil for a text that is not YAML.
func findKeys(content []byte) keyLines {
	file, err := parser.ParseBytes(content, 0)
	if err != nil {
		return nil
	}
	var lines keyLines
	for _, document := range file.Docs {
		lines.add(document.Body, nil)
	}
	return lines
}

func (l *keyLines) add(node ast.Node, outer []string) {
	if anchor, ok := node.(*ast.AnchorNode); ok {
		node = anchor.Value
	}
	mapping, ok := node.(*ast.MappingNode)
	if !ok || len(outer) == maxKeyDepth {
		return
	}
	for _, pair := range mapping.Values {
		key := pair.Key.GetToken()
		keys := append(slices.Clip(outer), key.Value)
		*l = append(*l, keyLine{keys, *key.Position})
		l.add(pair.Value, keys)
	}
}

// lineOf returns the line of the innermost of the keys that the text has.
func (l keyLines) lineOf(keys []string) (line int, found bool) {
	for depth := len(keys); depth > 0; depth-- {
		for _, k := range l {
			if slices.Equal(k.keys, keys[:depth]) {
				return k.position.Line, true
			}
		}
	}
	return 0, false
}

// explain puts the line before an error that has keys.
func (l keyLines) explain(err error) error {
	mistake, ok := errors.AsType[*keyError](err)
	if !ok {
		return err
	}
	line, found := l.lineOf(mistake.keys)
	if !found {
		return err
	}
	return fmt.Errorf("line %d: %w", line, err)
}

// explainDecoding words an error of the YAML decoder. For a key that is not known, it offers the nearest.
func (l keyLines) explainDecoding(err error) error {
	syntax, ok := errors.AsType[yaml.Error](err)
	if !ok || syntax.GetToken() == nil {
		return err
	}
	at := syntax.GetToken().Position
	place := slices.IndexFunc(l, func(k keyLine) bool { return k.position.Line == at.Line && k.position.Column == at.Column })
	nearest := ""
	if _, isUnknown := errors.AsType[*yaml.UnknownFieldError](err); isUnknown && place >= 0 {
		keys := l[place].keys
		last := len(keys) - 1
		nearest = hint.Nearest(keys[last], validKeys(reflect.TypeFor[Profile](), keys[:last]))
	}
	return fmt.Errorf("line %d: %s%s", at.Line, syntax.GetMessage(), nearest)
}

// validKeys returns the keys that a type allows under some others.
func validKeys(t reflect.Type, outer []string) []string {
	if t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	if t.Kind() == reflect.Map && len(outer) > 0 {
		return validKeys(t.Elem(), outer[1:])
	}
	if t.Kind() != reflect.Struct {
		return nil
	}
	var valid []string
	for _, f := range reflect.VisibleFields(t) {
		key := f.Tag.Get("yaml")
		if len(outer) > 0 && key == outer[0] {
			return validKeys(f.Type, outer[1:])
		}
		if len(outer) == 0 && key != "" {
			valid = append(valid, key)
		}
	}
	return valid
}
