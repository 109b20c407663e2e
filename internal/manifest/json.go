package manifest

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"regexp"
	"strings"

	"go.yaml.in/yaml/v3"
)

var jsonOpening = regexp.MustCompile(`^\s*(\[\s*)?\{\s*"`)

func meantAsJSON(text []byte) bool { return jsonOpening.Match(text) }

// checkJSON accepts any number of JSON values, one after the other, as jq writes them.
func checkJSON(text []byte) *fault {
	if json.Valid(text) {
		return nil
	}
	for decoder := json.NewDecoder(bytes.NewReader(text)); ; {
		var syntax *json.SyntaxError
		switch err := decoder.Decode(&json.RawMessage{}); {
		case errors.Is(err, io.EOF):
			return nil
		case errors.As(err, &syntax):
			// Unlike a decoder's offset, that of Unmarshal is exact.
			start := int(decoder.InputOffset())
			errors.As(json.Unmarshal(text[start:], &json.RawMessage{}), &syntax)
			offset := min(max(start+int(syntax.Offset)-1, 0), len(text))
			return &fault{line: lineAt(text, offset), message: "not valid JSON: " + err.Error()}
		case err != nil:
			return &fault{line: lineAt(text, len(bytes.TrimSpace(text))), message: "not valid JSON: it ends too soon"}
		}
	}
}

// jsonReader builds trees from text that checkJSON has passed. The YAML parser is several times slower and refuses
// some JSON, and encoding/json keeps neither lines nor duplicate keys.
type jsonReader struct {
	text []byte
	line int
}

func readJSON(text []byte, visit func(*yaml.Node) *fault) *fault {
	for reader := (jsonReader{text: text, line: 1}); reader.skipSeparators(); {
		root, bad := reader.value(0)
		if bad == nil && !isNull(root) {
			bad = visit(root)
		}
		if bad != nil {
			return bad
		}
	}
	return nil
}

// skipSeparators says whether any text is left.
func (r *jsonReader) skipSeparators() bool {
	for ; len(r.text) > 0; r.text = r.text[1:] {
		switch r.text[0] {
		case '\n':
			r.line++
		case ' ', '\t', '\r', ',', ':':
		default:
			return true
		}
	}
	return false
}

func (r *jsonReader) value(depth int) (*yaml.Node, *fault) {
	node := &yaml.Node{Kind: yaml.ScalarNode, Line: r.line}
	switch r.text[0] {
	case '{':
		node.Kind = yaml.MappingNode
		return node, r.children(node, depth)
	case '[':
		node.Kind = yaml.SequenceNode
		return node, r.children(node, depth)
	case '"':
		node.Tag, node.Style, node.Value = tagText, yaml.DoubleQuotedStyle, r.quoted()
	default:
		end := bytes.IndexAny(r.text, " \t\r\n,]}[{\"")
		if end < 0 {
			end = len(r.text)
		}
		node.Value, r.text = string(r.text[:end]), r.text[end:]
		if node.Value == "null" {
			node.Tag, node.Style = tagNull, yaml.TaggedStyle
		}
	}
	return node, nil
}

func (r *jsonReader) children(parent *yaml.Node, depth int) *fault {
	if depth >= maxDepth {
		return tooDeep(parent)
	}
	for r.text = r.text[1:]; r.skipSeparators() && r.text[0] != '}' && r.text[0] != ']'; {
		child, bad := r.value(depth + 1)
		if bad != nil {
			return bad
		}
		parent.Content = append(parent.Content, child)
	}
	r.text = r.text[1:]
	return nil
}

func (r *jsonReader) quoted() string {
	end := 1
	for ; r.text[end] != '"'; end++ {
		if r.text[end] == '\\' {
			end++
		}
	}
	literal := r.text[:end+1]
	r.text = r.text[end+1:]
	text := string(literal[1:end])
	if !strings.Contains(text, `\`) {
		return text
	}
	var unescaped string
	_ = json.Unmarshal(literal, &unescaped) // it has been checked
	return unescaped
}

// isJSONLiteral tells a JSON number or boolean from a YAML one, to which the parser always gives a tag.
func isJSONLiteral(node *yaml.Node) bool { return node.Kind == yaml.ScalarNode && node.Tag == "" }
