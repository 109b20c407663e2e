package kubetest

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/yaml"
)

// Namespace makes a namespace that accepts pods at once.
func (c *Cluster) Namespace(t testing.TB, name string) {
	t.Helper()
	c.Apply(t, "", fmt.Sprintf("apiVersion: v1\nkind: Namespace\nmetadata: {name: %s}", name))
	c.Apply(t, name, "apiVersion: v1\nkind: ServiceAccount\nmetadata: {name: default}")
}

// Apply applies YAML documents as the admin. The namespace is empty for objects that have none.
func (c *Cluster) Apply(t testing.TB, namespace, manifests string) {
	t.Helper()
	require.NoError(t, c.apply(t.Context(), namespace, manifests))
}

func (c *Cluster) apply(ctx context.Context, namespace, manifests string) error {
	decoder := yaml.NewYAMLToJSONDecoder(strings.NewReader(manifests))
	for {
		object := &unstructured.Unstructured{}
		if err := decoder.Decode(object); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		resource, _ := meta.UnsafeGuessKindToResource(object.GroupVersionKind())
		options := metav1.ApplyOptions{FieldManager: "kubetest", Force: true}
		if _, err := c.objects.Resource(resource).Namespace(namespace).Apply(ctx, object.GetName(), object, options); err != nil {
			return fmt.Errorf("apply %s %s: %w", object.GetKind(), object.GetName(), err)
		}
	}
}

// Node reads a Node, which must exist.
func (c *Cluster) Node(t testing.TB, name string) *corev1.Node {
	t.Helper()
	node, err := c.Admin.Nodes().Get(t.Context(), name)
	require.NoError(t, err)
	return node
}

// PodsOn lists the pods that are bound to a node.
func (c *Cluster) PodsOn(t testing.TB, node string) []corev1.Pod {
	t.Helper()
	pods, err := c.Admin.Pods("").List(t.Context(), metav1.ListOptions{FieldSelector: "spec.nodeName=" + node})
	require.NoError(t, err)
	return pods.Items
}
