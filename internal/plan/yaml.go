package plan

import (
	"bytes"
	"errors"
	"fmt"
	"strings"

	"github.com/goccy/go-yaml"
	"github.com/goccy/go-yaml/ast"
	"github.com/goccy/go-yaml/parser"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const (
	maxSuiteBytes = 256 << 10
	// maxNodes bounds a suite with its aliases expanded.
	maxNodes = 50_000
	maxDepth = 32
)

// A source is where YAML text came from.
type source struct {
	name    string
	dir     string
	implied bool
	// flag marks a flag's value, which has no lines to point at.
	flag bool
}

func (s source) node(at string, shape shape) *node {
	return &node{at: at, shape: shape, dir: s.dir, implied: s.implied}
}

// parse reads one YAML document, as editors on any system save it. It returns
// nil where there is nothing to go on with.
func (s source) parse(data []byte, m *mistakes) (root *node) {
	data, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	if err == nil {
		err = checkSize(data)
	}
	if err != nil {
		m.add(s.name, err)
		return nil
	}
	file, err := parser.ParseBytes([]byte(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(data))), 0, parser.AllowDuplicateMapKey())
	if err != nil {
		if syntax, ok := errors.AsType[*yaml.SyntaxError](err); ok && syntax.Token != nil {
			m.addf(s.position(syntax.Token.Position.Line, syntax.Token.Position.Column), "%s", syntax.Message)
		} else {
			m.add(s.name, err)
		}
		return nil
	}
	c := converter{source: s, mistakes: m, anchors: map[string]ast.Node{}}
	for _, doc := range file.Docs {
		switch {
		case doc.Body == nil || doc.Body.Type() == ast.DirectiveType:
		case root != nil:
			m.addf(c.at(doc.Body), "a second YAML document; a suite is one")
		default:
			root = c.convert(doc.Body, 0)
		}
	}
	if root == nil {
		m.addf(s.name, "the file is empty; a suite names subjects and workloads")
	}
	return root
}

// checkSize refuses what would keep the parser busy for long.
func checkSize(data []byte) error {
	if len(data) > maxSuiteBytes {
		return fmt.Errorf("larger than %d KiB, so it is no suite", maxSuiteBytes>>10)
	}
	if bytes.Count(data, []byte("["))+bytes.Count(data, []byte("{"))+bytes.Count(data, []byte("- ")) > maxNodes/10 {
		return errors.New("too many lists and objects for a suite")
	}
	return nil
}

func (s source) position(line, column int) string {
	if s.flag {
		return s.name
	}
	return fmt.Sprintf("%s:%d:%d", s.name, line, column)
}

type converter struct {
	source
	*mistakes
	anchors map[string]ast.Node
	nodes   int
}

func (c *converter) at(n ast.Node) string {
	if mapping, ok := n.(*ast.MappingNode); ok && !mapping.IsFlowStyle && len(mapping.Values) > 0 {
		n = mapping.Values[0].Key
	}
	if n == nil || n.GetToken() == nil {
		return c.name
	}
	return c.position(n.GetToken().Position.Line, n.GetToken().Position.Column)
}

func (c *converter) convert(in ast.Node, depth int) *node {
	out := c.node(c.at(in), scalar)
	if c.nodes++; c.nodes > maxNodes || depth > maxDepth {
		c.addf(c.name, "nested too deeply, or too large with its aliases expanded")
		return out
	}
	switch n := in.(type) {
	case *ast.MappingNode:
		out.shape = object
		for _, pair := range n.Values {
			c.addPair(out, pair, depth)
		}
	case *ast.MappingValueNode:
		out.shape = object
		c.addPair(out, n, depth)
	case *ast.SequenceNode:
		out.shape = list
		for _, item := range n.Values {
			out.items = append(out.items, c.convert(item, depth+1))
		}
	case *ast.AnchorNode:
		c.anchors[n.Name.GetToken().Value] = n.Value
		return c.convert(n.Value, depth+1)
	case *ast.AliasNode:
		if anchored, ok := c.anchors[n.Value.GetToken().Value]; ok {
			return c.convert(anchored, depth+1)
		}
		c.addf(out.at, "no anchor named %q", n.Value.GetToken().Value)
	case *ast.TagNode:
		return c.convert(n.Value, depth+1)
	case *ast.LiteralNode:
		out.text = n.Value.Value
	case *ast.StringNode:
		out.text = n.Value
	case *ast.NullNode, nil:
	default:
		out.text = in.GetToken().Value
	}
	return out
}

func (c *converter) addPair(to *node, pair *ast.MappingValueNode, depth int) {
	value := c.convert(pair.Value, depth+1)
	if pair.Key.IsMergeKey() {
		for _, merged := range value.each() {
			for _, f := range merged.fields {
				if to.get(f.key) == nil {
					to.fields = append(to.fields, field{f.key, "", f.value})
				}
			}
		}
		return
	}
	f := field{strings.ToLower(c.convert(pair.Key, depth+1).text), c.at(pair.Key), value}
	for _, old := range to.fields {
		if old.key == f.key && old.at != "" { // A merged field has no position, and gives way.
			c.addf(f.at, "key %q is given twice", f.key)
		}
	}
	to.set(f)
}
