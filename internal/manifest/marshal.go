package manifest

import (
	"bytes"
	"encoding/base64"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"
	"unicode"

	"go.yaml.in/yaml/v3"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/known/durationpb"
	"google.golang.org/protobuf/types/known/structpb"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/upkeep/upkeep/internal/fleet"
)

// MarshalYAML writes a resource as a person would, and as Parse reads it back: `kind` first, and nothing that is unset.
// Any other message is written in the same way, without `kind`.
func MarshalYAML(message proto.Message) ([]byte, error) {
	root := encodeMessage(message.ProtoReflect())
	if _, isResource := message.(fleet.Resource); isResource {
		root.Content = slices.Insert(root.Content, 0, plain("kind"), plain(string(fleet.KindOf(message))))
	}
	var out bytes.Buffer
	encoder := yaml.NewEncoder(&out)
	encoder.SetIndent(2)
	err := encoder.Encode(root)
	if err == nil {
		err = encoder.Close()
	}
	if err != nil {
		return nil, fmt.Errorf("write %s as YAML: %w", fleet.KindOf(message), err)
	}
	return out.Bytes(), nil
}

func encodeMessage(message protoreflect.Message) *yaml.Node {
	switch known := message.Interface().(type) {
	case *durationpb.Duration:
		return plain(FormatDuration(known.AsDuration()))
	case *timestamppb.Timestamp:
		return plain(known.AsTime().Format(time.RFC3339Nano))
	case *structpb.Struct, *structpb.ListValue:
		field := message.Descriptor().Fields().Get(0)
		return encodeField(field, message.Get(field))
	case *structpb.Value:
		field := message.WhichOneof(message.Descriptor().Oneofs().Get(0))
		if field == nil || field.Enum() != nil {
			return plain("null")
		}
		return encodeValue(field, message.Get(field))
	}
	node := &yaml.Node{Kind: yaml.MappingNode}
	for _, field := range fieldsInWritingOrder(message.Descriptor()) {
		if message.Has(field) {
			node.Content = append(node.Content, plain(field.JSONName()), encodeField(field, message.Get(field)))
		}
	}
	return node
}

// fieldsInWritingOrder puts what a message is, such as a step's action, before its settings.
func fieldsInWritingOrder(message protoreflect.MessageDescriptor) []protoreflect.FieldDescriptor {
	var options, others []protoreflect.FieldDescriptor
	for i := range message.Fields().Len() {
		field := message.Fields().Get(i)
		if oneof := field.ContainingOneof(); oneof != nil && !oneof.IsSynthetic() {
			options = append(options, field)
		} else {
			others = append(others, field)
		}
	}
	return append(options, others...)
}

func encodeField(field protoreflect.FieldDescriptor, value protoreflect.Value) *yaml.Node {
	switch {
	case field.IsList():
		node := &yaml.Node{Kind: yaml.SequenceNode}
		for i := range value.List().Len() {
			node.Content = append(node.Content, encodeValue(field, value.List().Get(i)))
		}
		return node
	case field.IsMap():
		var keys []protoreflect.MapKey
		for key := range value.Map().Range {
			keys = append(keys, key)
		}
		slices.SortFunc(keys, func(a, b protoreflect.MapKey) int { return strings.Compare(a.String(), b.String()) })
		node := &yaml.Node{Kind: yaml.MappingNode}
		for _, key := range keys {
			node.Content = append(node.Content, encodeText(key.String()), encodeValue(field.MapValue(), value.Map().Get(key)))
		}
		return node
	}
	return encodeValue(field, value)
}

func encodeValue(field protoreflect.FieldDescriptor, value protoreflect.Value) *yaml.Node {
	switch field.Kind() {
	case protoreflect.MessageKind:
		return encodeMessage(value.Message())
	case protoreflect.StringKind:
		return encodeText(value.String())
	case protoreflect.BytesKind:
		return encodeText(base64.StdEncoding.EncodeToString(value.Bytes()))
	case protoreflect.EnumKind:
		if known := field.Enum().Values().ByNumber(value.Enum()); known != nil {
			return encodeText(string(known.Name()))
		}
		return plain(value.String())
	default:
		return plain(value.String())
	}
}

func plain(value string) *yaml.Node { return &yaml.Node{Kind: yaml.ScalarNode, Value: value} }

// specialInOldYAML matches what other tools, which follow YAML 1.1, would not read as text.
var specialInOldYAML = regexp.MustCompile(`^(?i:y|n|yes|no|on|off|<<|=|[-+]?[\d_]+(:[\d_.]+)+)$`)

func encodeText(text string) *yaml.Node {
	node := &yaml.Node{Kind: yaml.ScalarNode, Tag: tagText, Value: text}
	if specialInOldYAML.MatchString(text) || strings.ContainsFunc(text, func(r rune) bool { return !unicode.IsPrint(r) }) {
		node.Style = yaml.DoubleQuotedStyle
	}
	return node
}
