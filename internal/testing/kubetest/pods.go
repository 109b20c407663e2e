package kubetest

import (
	"context"
	"fmt"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/tools/cache"
)

// EndsAnnotation on a pod says when the fake kubelet ends it once it is deleted. Without it, that is at once.
const EndsAnnotation = "kubetest/ends"

// The values of EndsAnnotation.
const (
	EndsNever      = "never"       // as with a hung mount
	EndsAtDeadline = "at-deadline" // as a process that ignores SIGTERM
)

// runPods does the pod work of all kubelets.
func (c *Cluster) runPods(ctx context.Context) {
	pods := cache.NewStore(cache.MetaNamespaceKeyFunc)
	source := &cache.ListWatch{
		ListWithContextFunc: func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
			return c.Admin.Pods("").List(ctx, options)
		},
		WatchFuncWithContext: func(ctx context.Context, options metav1.ListOptions) (watch.Interface, error) {
			return c.Admin.Pods("").Watch(ctx, options)
		},
	}
	c.running.Go(func() { cache.NewReflector(source, &corev1.Pod{}, pods, 0).RunWithContext(ctx) })
	for pause(ctx, 50*time.Millisecond) {
		var group errgroup.Group
		group.SetLimit(8)
		for _, item := range pods.List() {
			if pod, ok := item.(*corev1.Pod); ok && c.isAlive(pod.Spec.NodeName) {
				group.Go(func() error { return c.syncPod(ctx, pod) })
			}
		}
		_ = group.Wait() // the next round tries again
	}
}

func (c *Cluster) isAlive(node string) bool {
	found, _ := c.kubelets.Load(node)
	kubelet, ok := found.(*Kubelet)
	return ok && kubelet.alive.Load()
}

func (c *Cluster) syncPod(ctx context.Context, pod *corev1.Pod) error {
	pods := c.Admin.Pods(pod.Namespace)
	if pod.DeletionTimestamp != nil {
		ends := pod.Annotations[EndsAnnotation]
		if ends == EndsNever || *pod.DeletionGracePeriodSeconds == 0 || (ends == EndsAtDeadline && time.Now().Before(pod.DeletionTimestamp.Time)) {
			return nil
		}
		return pods.Delete(ctx, pod.Name, pod.UID, new(int64(0)))
	}
	if IsReady(pod) || pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed {
		return nil
	}
	patch := fmt.Appendf(nil, `{"metadata":{"uid":%q},"status":{"phase":"Running","conditions":[{"type":"Ready","status":"True"}]}}`, pod.UID)
	_, err := pods.Patch(ctx, pod.Name, types.StrategicMergePatchType, patch, "status")
	return err
}

// IsReady says whether a pod serves.
func IsReady(pod *corev1.Pod) bool {
	return pod.DeletionTimestamp == nil && slices.ContainsFunc(pod.Status.Conditions, func(condition corev1.PodCondition) bool {
		return condition.Type == corev1.PodReady && condition.Status == corev1.ConditionTrue
	})
}
