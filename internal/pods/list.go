package pods

import (
	"context"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/tools/pager"
)

// A Lister is the List method of a typed client.
type Lister[List runtime.Object] = func(context.Context, metav1.ListOptions) (List, error)

// Each visits the items of a list page by page, so that a large cluster need not fit in memory.
func Each[Item, List runtime.Object](ctx context.Context, list Lister[List], options metav1.ListOptions,
	visit func(Item)) error {
	pages := pager.New(func(ctx context.Context, page metav1.ListOptions) (runtime.Object, error) {
		return list(ctx, page)
	})
	pages.PageBufferSize = 0
	return pages.EachListItem(ctx, options, func(item runtime.Object) error {
		visit(item.(Item))
		return nil
	})
}

// All returns the items of a list, which it reads page by page. It drops their managed
// fields, which are much of their size.
func All[Item any, List runtime.Object](ctx context.Context, list Lister[List],
	options metav1.ListOptions) ([]Item, error) {
	var items []Item
	err := Each(ctx, list, options, func(item runtime.Object) {
		item.(metav1.Object).SetManagedFields(nil)
		items = append(items, *any(item).(*Item))
	})
	if err != nil {
		return nil, err
	}
	return items, nil
}
