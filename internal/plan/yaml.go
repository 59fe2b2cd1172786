package plan

import (
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/goccy/go-yaml"
	"github.com/goccy/go-yaml/ast"
	"github.com/goccy/go-yaml/parser"

	"tare/internal/unit"
)

const (
	maxSuiteSize = 256 * unit.KiB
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

// parse reads one YAML document, with the line ends of any system. It returns
// nil where there is nothing to go on with.
func (s source) parse(document string, m *mistakes) (root *node) {
	if strings.Count(document, "[")+strings.Count(document, "{")+strings.Count(document, "- ") > maxNodes/10 {
		m.addf(s.name, "too many lists and objects for a suite") // They would keep the parser busy for long.
		return nil
	}
	document = strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(document)
	file, err := parser.ParseBytes([]byte(document), 0, parser.AllowDuplicateMapKey())
	if line, column, slip := findSlip(document, err != nil); slip != "" && !s.flag {
		m.addf(s.position(line, column), "%s", slip)
		return nil
	}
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
	c.nodes++
	if c.nodes > maxNodes || depth > maxDepth {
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
	// The parser puts this character for each byte that is not UTF-8.
	if strings.ContainsRune(out.text, utf8.RuneError) {
		c.addf(out.at, "%q has a character that is not UTF-8; save the file as UTF-8", out.text)
	}
	return out
}

func (c *converter) addPair(to *node, pair *ast.MappingValueNode, depth int) {
	value := c.convert(pair.Value, depth+1)
	if to.spellings == nil {
		to.spellings = map[string]string{}
	}
	if pair.Key.IsMergeKey() {
		for _, merged := range value.each() {
			for _, f := range merged.fields {
				if to.get(f.key) == nil {
					to.fields = append(to.fields, field{f.key, "", f.value})
					to.spellings[f.key] = merged.spellings[f.key]
				}
			}
		}
		return
	}
	written := c.convert(pair.Key, depth+1).text
	f := field{strings.ToLower(written), c.at(pair.Key), value}
	to.spellings[f.key] = written
	for _, old := range to.fields {
		if old.key == f.key && old.at != "" { // A merged field has no position, and gives way.
			c.addf(f.at, "key %q is given twice", f.key)
		}
	}
	to.set(f)
}
