package perf

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strconv"

	"github.com/goccy/go-yaml"
	"github.com/goccy/go-yaml/ast"
	"github.com/goccy/go-yaml/parser"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/tacho-telemetry/tacho/internal/hint"
)

// This file parses a rules file, has the YAML library decode it strictly, and
// words the library's errors for the person who wrote the file.

const (
	expectedMapping = "expected lines of the form name: value"
	expectedScalar  = "expected one plain value"
)

// lineError is a mistake on one line of a rules file.
type lineError struct {
	line    int
	message string
}

func (e lineError) Error() string { return fmt.Sprintf("line %d: %s", e.line, e.message) }

func errorAt(line int, format string, args ...any) error {
	return lineError{line: line, message: fmt.Sprintf(format, args...)}
}

// unquoted matches an expression that YAML takes for something else: one that starts
// with an exclamation mark, has a colon, or has a comma within braces.
var unquoted = regexp.MustCompile(`\b(expr|of|when):\s+(!|[^'"\s][^,]*\?.*:)|\{.*\b(expr|of|when):\s+[^'"\s][^,]*\([^)]*,`)

// withQuotingAdvice explains a mistake on a line with such an expression, of which YAML's own words say little.
func withQuotingAdvice(err error, text []byte) error {
	mistake, ok := errors.AsType[lineError](err)
	lines := bytes.Split(text, []byte("\n"))
	if !ok || mistake.line < 1 || mistake.line > len(lines) || !unquoted.Match(lines[mistake.line-1]) {
		return err
	}
	return errorAt(mistake.line, "put the expression in single quotes, or YAML reads it as something else (%s)", mistake.message)
}

func lineOf(node ast.Node) int { return node.GetToken().Position.Line }

// withLine shortens an error of the library's to its line and its message.
func withLine(err error) error {
	yamlErr, ok := errors.AsType[yaml.Error](err)
	if !ok || yamlErr.GetToken() == nil {
		return err
	}
	return errorAt(yamlErr.GetToken().Position.Line, "%s", yamlErr.GetMessage())
}

// parseYAML returns a file's one document, ready for decodeStrictly.
func parseYAML(file []byte) (ast.Node, error) {
	text, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), file)
	if err != nil {
		return nil, fmt.Errorf("read the rules as text: %w", err)
	}
	// The parser counts a comment that ends in CR LF as two lines.
	text = bytes.ReplaceAll(text, []byte("\r\n"), []byte("\n"))
	parsed, err := parser.ParseBytes(text, 0)
	if err != nil {
		return nil, withLine(err)
	}

	var body ast.Node
	for _, document := range parsed.Docs {
		if document.Body == nil {
			continue
		}
		if body != nil {
			return nil, errorAt(lineOf(document.Body), "the rules must be one YAML document")
		}
		body = document.Body
	}
	if body == nil {
		return &ast.MappingNode{BaseNode: &ast.BaseNode{}}, nil // a file of only comments changes nothing
	}
	return asWritten(body, "the rules")
}

// asWritten rewrites a node so that the decoder takes it as it was written, and
// guesses nothing. An error calls the node by name. Left to itself, the decoder would:
//
//   - read 010 as 8, and the name 1.10 as 1.1. So a number becomes its text, which
//     the decoder reads as a decimal where it needs a number.
//   - keep the default for a key with no value. So no value becomes an empty
//     mapping, which only a key that takes a mapping accepts.
//   - skip the whole of a mapping that has a key such as 1 or true. So each key
//     becomes its text too.
//   - follow aliases, with which a short file can take any amount of time. So they
//     are refused, with the other parts of YAML that rules have no use for.
func asWritten(node ast.Node, name string) (ast.Node, error) {
	switch node := node.(type) {
	case *ast.StringNode, *ast.BoolNode, *ast.NanNode, *ast.InfinityNode:
		return node, nil
	case *ast.IntegerNode, *ast.FloatNode:
		return ast.String(node.GetToken()), nil
	case *ast.NullNode:
		return ast.Mapping(node.GetToken(), true), nil
	case *ast.SequenceNode:
		for i, item := range node.Values {
			item, err := asWritten(item, name)
			if err != nil {
				return nil, err
			}
			node.Values[i] = item
		}
		return node, nil
	case *ast.MappingNode:
		for _, entry := range node.Values {
			if !isScalar(entry.Key) {
				return nil, errorAt(lineOf(entry.Key), expectedScalar)
			}
			value, err := asWritten(entry.Value, keyOf(entry))
			if err != nil {
				return nil, err
			}
			entry.Key = ast.String(entry.Key.GetToken())
			entry.Value = value
		}
		return node, nil
	default:
		return nil, errorAt(lineOf(node), "%s must be written plainly, with no anchor, alias, tag or block of text", name)
	}
}

// decodeStrictly decodes a mapping into the struct that target points to, and
// returns its entries. A key that the struct has no field for is an error.
func decodeStrictly(node ast.Node, target any) (entries, error) {
	mapping, ok := node.(*ast.MappingNode)
	if !ok {
		return nil, errorAt(lineOf(node), expectedMapping)
	}
	given := entries(mapping.Values)
	if err := yaml.NodeToValue(mapping, target, yaml.Strict()); err != nil {
		return nil, given.explain(err, fieldsByKey(reflect.TypeOf(target).Elem()))
	}
	return given, nil
}

// entries are the "key: value" pairs of one mapping, in the file's order.
type entries []*ast.MappingValueNode

func keyOf(entry *ast.MappingValueNode) string { return entry.Key.GetToken().Value }

// find returns the entry with that key, or nil.
func (e entries) find(key string) *ast.MappingValueNode {
	for _, entry := range e {
		if keyOf(entry) == key {
			return entry
		}
	}
	return nil
}

// lineOfAny returns the line of the first of the keys that is given, or 0.
func (e entries) lineOfAny(keys ...string) int {
	for _, key := range keys {
		if entry := e.find(key); entry != nil {
			return lineOf(entry.Key)
		}
	}
	return 0
}

// explain words an error from decoding the entries into a struct with those
// fields. The library's own words name Go's types, and it picks one of several
// unknown keys at random.
func (e entries) explain(err error, fields map[string]reflect.StructField) error {
	yamlErr, fromLibrary := errors.AsType[yaml.Error](err)
	for _, entry := range e {
		key := keyOf(entry)
		field, known := fields[key]
		if _, err := strconv.Atoi(key); err == nil {
			return errorAt(lineOf(entry.Key), "there is no rule %q: write decimals with a point, since a comma ends the value", key)
		}
		if !known {
			nearest := hint.Nearest(key, slices.Sorted(maps.Keys(fields)))
			return errorAt(lineOf(entry.Key), "there is no rule %q%s", key, nearest)
		}
		if fromLibrary && yamlErr.GetToken() == entry.Value.GetToken() {
			return wrongValue(field, entry.Value)
		}
	}
	return withLine(err)
}

// fieldsByKey returns a struct's fields, with those of the structs that it inlines.
func fieldsByKey(structType reflect.Type) map[string]reflect.StructField {
	fields := map[string]reflect.StructField{}
	for field := range structType.Fields() {
		if key := keyOfField(field); key == ",inline" {
			maps.Copy(fields, fieldsByKey(field.Type))
		} else {
			fields[key] = field
		}
	}
	return fields
}

// keyOfField returns the tag that the library takes a field's key from.
func keyOfField(field reflect.StructField) string {
	return cmp.Or(field.Tag.Get("yaml"), field.Tag.Get("json"))
}

// scalar is a name or another single value, with its place in the file.
type scalar struct {
	text         string
	line, column int
}

// UnmarshalYAML implements yaml.NodeUnmarshaler.
func (s *scalar) UnmarshalYAML(node ast.Node) error {
	if !isScalar(node) {
		return errorAt(lineOf(node), expectedScalar)
	}
	token := node.GetToken()
	*s = scalar{text: token.Value, line: token.Position.Line, column: token.Position.Column}
	return nil
}

func isScalar(node ast.Node) bool {
	switch node.(type) {
	case *ast.StringNode, *ast.IntegerNode, *ast.FloatNode, *ast.BoolNode:
		return true
	default:
		return false
	}
}

// keysInOrder returns a mapping's keys in the file's order, so that the first of
// its mistakes is the one that is reported.
func keysInOrder(mapping map[scalar]ast.Node) []scalar {
	return slices.SortedFunc(maps.Keys(mapping), func(a, b scalar) int {
		return cmp.Or(cmp.Compare(a.line, b.line), cmp.Compare(a.column, b.column))
	})
}
