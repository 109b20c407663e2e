package manifest

import (
	"go.yaml.in/yaml/v3"
	"google.golang.org/protobuf/reflect/protoreflect"
)

// Nearest gives the one of some names, at least one, that is most like the text.
func Nearest(text string, names []string) string { return nearest(text, names) }

// WrittenFields gives the paths, as in a field mask, of all that a body mentions, zero values and nulls included.
// A list or a map is one field. The body must be one that Unmarshal takes.
func WrittenFields(content []byte, of protoreflect.MessageDescriptor) []string {
	var paths []string
	_ = readTrees(content, func(root *yaml.Node) *fault {
		paths = writtenFields(root, of, "")
		return nil
	})
	return paths
}

func writtenFields(node *yaml.Node, of protoreflect.MessageDescriptor, prefix string) []string {
	var paths []string
	entries, _ := entriesOf(node)
	for _, e := range entries {
		field := of.Fields().ByJSONName(e.key.Value)
		if field == nil {
			field = of.Fields().ByTextName(e.key.Value)
		}
		if field == nil {
			continue // `kind`
		}
		path := prefix + string(field.Name())
		if field.Message() != nil && !field.IsMap() && e.value.Kind == yaml.MappingNode && len(e.value.Content) > 0 &&
			field.Message().ParentFile().Package() == of.ParentFile().Package() {
			paths = append(paths, writtenFields(e.value, field.Message(), path+".")...)
		} else {
			paths = append(paths, path)
		}
	}
	return paths
}
