package expression

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/expr-lang/expr/ast"
	"github.com/expr-lang/expr/file"
	"github.com/expr-lang/expr/parser"

	"github.com/tacho-telemetry/tacho"
	"github.com/tacho-telemetry/tacho/internal/hint"
)

const (
	// timeName stands for the session's time.
	timeName = "t"
	// floatName is the function that takes a state's text as a number.
	floatName = "float"
)

// Compile reads an expression and checks its types. A name that is a key of derived stands
// for the expression under that key. Any other name is a state if it is compared with a
// text, and otherwise a channel.
func Compile(text string, derived map[string]string) (*Expression, error) {
	c := &compiler{derived: derived}
	root, err := c.compileText(text)
	if err != nil {
		return nil, err
	}
	return &Expression{root: root, inputs: c.inputs}, nil
}

// CompileCondition is Compile for an expression that must be true or false.
func CompileCondition(text string, derived map[string]string) (*Expression, error) {
	e, err := Compile(text, derived)
	if err != nil {
		return nil, err
	}
	if !e.IsCondition() {
		return nil, fmt.Errorf("%.80q is a number, where a condition such as speed > 20 is needed", text)
	}
	return e, nil
}

type compiler struct {
	derived   map[string]string
	expanding []string // the derived channels that are being written out, outermost first
	inputs    []input
	parts     int
	depth     int
}

// CheckSyntax reports a mistake in an expression that does not depend on what its names are.
func CheckSyntax(text string) error {
	_, err := parse(text)
	return err
}

func (c *compiler) compileText(text string) (*node, error) {
	parsed, err := parse(text)
	if err != nil {
		return nil, err
	}
	return c.compile(parsed)
}

func parse(text string) (ast.Node, error) {
	if strings.TrimSpace(text) == "" {
		return nil, errors.New("the expression is empty")
	}
	if utf8.RuneCountInString(text) > maxLength {
		return nil, fmt.Errorf("the expression is over the limit of %d characters", maxLength)
	}
	tree, err := parser.Parse(text)
	if syntax, ok := errors.AsType[*file.Error](err); ok {
		return nil, explainSyntax(text, syntax)
	}
	if err != nil {
		return nil, err
	}
	return tree.Node, nil
}

// explainSyntax says where the parser stopped. Its own message names its kinds of token.
func explainSyntax(text string, err *file.Error) error {
	characters := []rune(text)
	rest := string(characters[min(err.From, len(characters)):])
	const advice = "cannot be read from %.20q on (character %d)"
	switch {
	case strings.HasSuffix(err.Message, "EOF"):
		return fmt.Errorf("%.80q ends too soon", text)
	case strings.HasPrefix(rest, "="):
		return fmt.Errorf("%.80q "+advice+": to compare two values, write ==", text, rest, err.From+1)
	default:
		return fmt.Errorf("%.80q "+advice, text, rest, err.From+1)
	}
}

func (c *compiler) compile(parsed ast.Node) (*node, error) {
	c.parts++
	c.depth++
	defer func() { c.depth-- }()
	if c.parts > maxParts {
		return nil, fmt.Errorf("the expression is over the limit of %d parts, with those of its derived channels", maxParts)
	}
	if c.depth > maxDepth {
		return nil, fmt.Errorf("the expression is nested deeper than the limit of %d levels", maxDepth)
	}

	switch n := parsed.(type) {
	case *ast.IntegerNode:
		return &node{constant: float64(n.Value)}, nil
	case *ast.FloatNode:
		return &node{constant: n.Value}, nil
	case *ast.BoolNode:
		return &node{constant: truth(n.Value), isCondition: true}, nil
	case *ast.IdentifierNode:
		return c.compileName(n.Value)
	case *ast.UnaryNode:
		return c.compileOperation(n.Operator, unaryOperators[n.Operator], n.Node)
	case *ast.BinaryNode:
		return c.compileBinary(n)
	case *ast.ConditionalNode:
		return c.compileChoice(n)
	case *ast.BuiltinNode:
		return c.compileCall(n.Name, n.Arguments)
	case *ast.CallNode:
		return c.compileCall(n.Callee.String(), n.Arguments)
	case *ast.StringNode:
		return nil, fmt.Errorf("the text %.80s can only be compared with a state, by == or !=", n)
	case *ast.MemberNode:
		const reason = "an expression names only the trainee's channels and states, and not another road user's"
		return nil, fmt.Errorf("%.80q is not allowed: %s", parsed, reason)
	default:
		return nil, fmt.Errorf("%.80q is not allowed: an expression has names, numbers, operators and functions", parsed)
	}
}

func isStandardState(name string) bool { return name == tacho.Gear || name == tacho.TurnSignal }

func (c *compiler) compileName(name string) (*node, error) {
	if text, isDerived := c.derived[name]; isDerived {
		return c.expand(name, text)
	}
	switch name {
	case timeName:
		return c.read(input{kind: sessionTime})
	case tacho.Gear:
		return nil, errors.New(`gear is a state, whose values are text: write gear == "3", or float(gear) > 2`)
	case tacho.TurnSignal:
		return nil, errors.New(`turn_signal is a state, whose values are text: write turn_signal == "left"`)
	}
	return c.read(input{kind: channelValue, name: name})
}

func (c *compiler) expand(name, text string) (*node, error) {
	if slices.Contains(c.expanding, name) {
		return nil, fmt.Errorf("the channel %s is derived from itself", name)
	}
	c.expanding = append(c.expanding, name)
	defer func() { c.expanding = c.expanding[:len(c.expanding)-1] }()
	return c.compileText(text)
}

// read returns the node for an input, and gives the input a place if it is new.
func (c *compiler) read(in input) (*node, error) {
	if in.kind != sessionTime {
		if err := c.checkName(in); err != nil {
			return nil, err
		}
	}
	place := slices.Index(c.inputs, in)
	if place < 0 {
		place = len(c.inputs)
		c.inputs = append(c.inputs, in)
	}
	return &node{isInput: true, input: place, isCondition: in.kind == stateIs}, nil
}

func (c *compiler) checkName(in input) error {
	_, isDerived := c.derived[in.name]
	if in.isState() && (isDerived || tacho.IsStandard(in.name) || in.name == timeName) {
		return fmt.Errorf("%s is a number, and has no text", in.name)
	}
	if err := tacho.CheckName(in.name); err != nil {
		known := slices.Concat(StandardNames(), slices.Sorted(maps.Keys(c.derived)))
		return fmt.Errorf("no channel or state can be called %.80q%s", in.name, hint.Nearest(in.name, known))
	}
	usedOtherwise := func(other input) bool { return other.name == in.name && other.isState() != in.isState() }
	if slices.ContainsFunc(c.inputs, usedOtherwise) {
		return fmt.Errorf("%s is used both as a channel and as a state", in.name)
	}
	return nil
}

// StandardNames returns the names that mean the same in any drive.
func StandardNames() []string {
	var names []string
	for _, channel := range tacho.StandardChannels() {
		names = append(names, channel.Name)
	}
	return append(names, tacho.Gear, tacho.TurnSignal, timeName)
}

func (c *compiler) compileBinary(n *ast.BinaryNode) (*node, error) {
	if n.Operator == "==" || n.Operator == "!=" {
		if state, text, ok := stateAndText(n.Left, n.Right); ok {
			return c.compileStateTest(state, text, n.Operator == "!=")
		}
		if state, text, ok := stateAndText(n.Right, n.Left); ok {
			return c.compileStateTest(state, text, n.Operator == "!=")
		}
		if value, isName := n.Right.(*ast.IdentifierNode); isName && isUnquotedText(n.Left, value) {
			return nil, fmt.Errorf("no channel can be called %.80q. If it is a state's value, put it in quotes", value.Value)
		}
	}
	return c.compileOperation(n.Operator, binaryOperators[n.Operator], n.Left, n.Right)
}

// isUnquotedText reports whether a name is compared with a word that cannot be a channel's name.
func isUnquotedText(left ast.Node, right *ast.IdentifierNode) bool {
	_, isName := left.(*ast.IdentifierNode)
	return isName && right.Value != timeName && tacho.CheckName(right.Value) != nil
}

func stateAndText(first, second ast.Node) (state, text string, ok bool) {
	name, isName := first.(*ast.IdentifierNode)
	literal, isText := second.(*ast.StringNode)
	if !isName || !isText {
		return "", "", false
	}
	return name.Value, literal.Value, true
}

func (c *compiler) compileStateTest(state, text string, negated bool) (*node, error) {
	if text == "" {
		return nil, fmt.Errorf(`%s has no value while it is empty, so it cannot be compared with ""`, state)
	}
	if isStandardState(state) {
		sent := tacho.Event{Channel: state, Value: text}
		if err := sent.Validate(); err != nil {
			return nil, err
		}
	}
	test, err := c.read(input{kind: stateIs, name: state, text: text})
	if err != nil || !negated {
		return test, err
	}
	return &node{operation: negation, operands: []*node{test}, isCondition: true}, nil
}

func (c *compiler) compileCall(name string, arguments []ast.Node) (*node, error) {
	if name == floatName {
		return c.compileFloat(arguments)
	}
	function, known := functions[name]
	if !known {
		names := append(slices.Sorted(maps.Keys(functions)), floatName)
		return nil, fmt.Errorf("there is no function %.80q%s", name, hint.Nearest(name, names))
	}
	if len(arguments) != function.operands {
		return nil, fmt.Errorf("%s takes %s", name, hint.Count(function.operands, "number", "numbers"))
	}
	return c.compileOperation(name, function, arguments...)
}

func (c *compiler) compileFloat(arguments []ast.Node) (*node, error) {
	if len(arguments) == 1 {
		if state, isName := arguments[0].(*ast.IdentifierNode); isName {
			return c.read(input{kind: stateNumber, name: state.Value})
		}
	}
	return nil, errors.New("float takes the name of one state, as in float(gear)")
}

func (c *compiler) compileOperation(name string, o *operation, operands ...ast.Node) (*node, error) {
	if o == nil {
		return nil, fmt.Errorf("there is no operator %s here: there are ! && || < <= > >= == != + - * / and **", name)
	}
	result := &node{operation: o, isCondition: o.givesCondition}
	for _, parsed := range operands {
		operand, err := c.compile(parsed)
		if err != nil {
			return nil, err
		}
		switch {
		case o.takesConditions && !operand.isCondition:
			return nil, fmt.Errorf("%s takes a condition, and %.80q is a number", name, parsed)
		case !o.takesConditions && operand.isCondition:
			return nil, fmt.Errorf("%s takes a number, and %.80q is a condition", name, parsed)
		}
		result.operands = append(result.operands, operand)
	}
	return result, nil
}

func (c *compiler) compileChoice(n *ast.ConditionalNode) (*node, error) {
	result := &node{operation: choice}
	for _, parsed := range []ast.Node{n.Cond, n.Exp1, n.Exp2} {
		operand, err := c.compile(parsed)
		if err != nil {
			return nil, err
		}
		result.operands = append(result.operands, operand)
	}
	condition, yes, no := result.operands[0], result.operands[1], result.operands[2]
	if !condition.isCondition {
		return nil, fmt.Errorf("? must follow a condition, and %.80q is a number", n.Cond)
	}
	if yes.isCondition != no.isCondition {
		return nil, errors.New("the two sides of : must both be numbers, or both be conditions")
	}
	result.isCondition = yes.isCondition
	return result, nil
}
