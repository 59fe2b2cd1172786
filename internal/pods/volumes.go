package pods

import (
	"context"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// volumeTimeout is how long a provisioner gets to delete a volume before the user is told of it.
const volumeTimeout = 20 * time.Second

// volumesOf returns the volumes behind the claims that are not yet being deleted.
func (c *Client) volumesOf(ctx context.Context, objects []Object) []string {
	var names []string
	for _, o := range objects {
		if o.Resource == Claims && o.DeletionTimestamp == nil {
			claim, err := c.Claims(o.Namespace).Get(ctx, o.Name, metav1.GetOptions{})
			if err == nil && claim.Spec.VolumeName != "" {
				names = append(names, claim.Spec.VolumeName)
			}
		}
	}
	return names
}

// volumeNotes names the volumes that outlive their claims, since they may cost money.
func (c *Client) volumeNotes(ctx context.Context, volumes []string) []string {
	var notes []string
	slices.Sort(volumes)
	for _, name := range slices.Compact(volumes) {
		if why := c.awaitVolumeDeletion(ctx, name); why != "" {
			notes = append(notes, fmt.Sprintf("volume %s %s", name, why))
		}
	}
	return notes
}

// awaitVolumeDeletion says why a volume stays, or returns nothing once it has gone.
func (c *Client) awaitVolumeDeletion(ctx context.Context, name string) string {
	deadline := time.Now().Add(volumeTimeout)
	for {
		volume, err := c.Volumes().Get(ctx, name, metav1.GetOptions{})
		switch {
		case apierrors.IsNotFound(err):
			return ""
		case err != nil:
			return "stays if its class retains volumes; tare cannot read it to find out"
		case volume.Spec.PersistentVolumeReclaimPolicy != corev1.PersistentVolumeReclaimDelete:
			policy := volume.Spec.PersistentVolumeReclaimPolicy
			return "stays, and may cost money: its reclaim policy is " + string(policy)
		case volume.Status.Phase == corev1.VolumeFailed || time.Now().After(deadline) ||
			Sleep(ctx, RetryInterval) != nil:
			return joinLine("stays until its provisioner has deleted it", volume.Status.Message)
		}
	}
}
