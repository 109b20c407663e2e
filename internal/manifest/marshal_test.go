package manifest

import (
	"math/rand/v2"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/known/durationpb"
	"google.golang.org/protobuf/types/known/structpb"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/upkeep/upkeep/internal/fleet"
)

func TestMarshalYAMLWritesAsPeopleDo(t *testing.T) {
	const text = `kind: Operation
name: x
spec:
  target: "6.10"
  steps:
    - ironicPower:
        state: "OFF"
      timeout: 1h30m
    - retire: {}
  deadline: 7d
  disruptive: false
`
	documents, err := Parse("f", []byte(text))
	require.NoError(t, err)
	written, err := MarshalYAML(documents[0].Resource)
	require.NoError(t, err)
	require.Equal(t, text, string(written))
}

func TestAnyResourceIsReadBackEqual(t *testing.T) {
	random := filler{rand.New(rand.NewPCG(5, 6))}
	for round := range 600 {
		resource, err := fleet.Kinds()[round%len(fleet.Kinds())].New()
		require.NoError(t, err)
		random.fill(resource.ProtoReflect())

		written, err := MarshalYAML(resource)
		require.NoError(t, err)
		documents, err := Parse("f", written)
		require.NoError(t, err, "%s", written)
		require.True(t, proto.Equal(resource, documents[0].Resource), "%s", written)

		options := protojson.MarshalOptions{EmitUnpopulated: round%5 < 3, UseProtoNames: round%7 < 3, UseEnumNumbers: round%11 < 3}
		written, err = options.Marshal(resource)
		require.NoError(t, err)
		read := resource.ProtoReflect().New().Interface()
		require.NoError(t, Unmarshal(written, read), "%s", written)
		require.True(t, proto.Equal(resource, read), "%s", written)
	}
}

var awkwardTexts = []string{
	"", "a", " ", "null", "~", "true", "no", "6.10", "1e3", "22:00", "*", "<<", "!a", "&a", "# a", ": ", "- ", "---", "\n", "\r", "\t",
	"'", `"`, `\`, "{", "]", ",", "é😀", "\x1b", "\x7f", "\u0085", "\u2028", byteOrderMark, "2027-01-01",
}

type filler struct{ *rand.Rand }

func (f filler) text() string {
	text := ""
	for range 1 + f.IntN(2) {
		text += awkwardTexts[f.IntN(len(awkwardTexts))]
	}
	return text
}

func (f filler) fill(message protoreflect.Message) {
	switch known := message.Interface().(type) {
	case *durationpb.Duration:
		units := []time.Duration{1, time.Millisecond, time.Second, time.Minute, day}
		proto.Merge(known, durationpb.New(time.Duration(f.IntN(5000))*units[f.IntN(len(units))]))
	case *timestamppb.Timestamp:
		proto.Merge(known, timestamppb.New(time.Unix(0, f.Int64())))
	case *structpb.Struct:
		value, _ := structpb.NewValue([]any{f.text(), f.NormFloat64() * 1e20, nil, true, map[string]any{f.text(): 1}})
		known.Fields = map[string]*structpb.Value{f.text(): value}
	default:
		for i, fields := 0, message.Descriptor().Fields(); i < fields.Len(); i++ {
			if f.IntN(3) > 0 && (fields.Get(i).ContainingOneof() == nil || f.IntN(4) == 0) {
				f.fillField(message, fields.Get(i))
			}
		}
	}
}

func (f filler) fillField(message protoreflect.Message, field protoreflect.FieldDescriptor) {
	switch {
	case field.IsMap():
		pairs := message.Mutable(field).Map()
		pairs.Set(f.value(field.MapKey(), field.MapKey().Default()).MapKey(), f.value(field.MapValue(), pairs.NewValue()))
	case field.IsList():
		list := message.Mutable(field).List()
		for range f.IntN(3) {
			list.Append(f.value(field, list.NewElement()))
		}
	default:
		message.Set(field, f.value(field, message.NewField(field)))
	}
}

func (f filler) value(field protoreflect.FieldDescriptor, zero protoreflect.Value) protoreflect.Value {
	switch typed := zero.Interface().(type) {
	case protoreflect.Message:
		f.fill(typed)
	case protoreflect.EnumNumber:
		return protoreflect.ValueOf(field.Enum().Values().Get(f.IntN(field.Enum().Values().Len())).Number())
	case string:
		return protoreflect.ValueOf(f.text())
	case bool:
		return protoreflect.ValueOf(f.IntN(2) == 0)
	case int32:
		return protoreflect.ValueOf(int32(f.Uint32()))
	case int64:
		return protoreflect.ValueOf(int64(f.Uint64()))
	case float64:
		return protoreflect.ValueOf(f.NormFloat64())
	}
	return zero
}
