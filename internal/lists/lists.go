// Package lists holds the operations on slices that several packages use,
// and that the standard library lacks. All keep the order, and none changes its input.
package lists

import (
	"fmt"
	"slices"
	"strings"
)

// GroupBy gathers items with equal keys, in the order of their first appearance.
func GroupBy[T any, K comparable](items []T, key func(T) K) [][]T {
	var groups [][]T
	index := map[K]int{}
	for _, item := range items {
		k := key(item)
		if _, seen := index[k]; !seen {
			index[k] = len(groups)
			groups = append(groups, nil)
		}
		groups[index[k]] = append(groups[index[k]], item)
	}
	return groups
}

// Filter returns the items that pass a test.
func Filter[T any](items []T, keep func(T) bool) []T {
	return slices.DeleteFunc(slices.Clone(items), func(item T) bool { return !keep(item) })
}

// Find returns the first item that passes a test, and whether there is one.
func Find[T any](items []T, match func(T) bool) (item T, found bool) {
	i := slices.IndexFunc(items, match)
	if i < 0 {
		return item, false
	}
	return items[i], true
}

// Map returns what f makes of each item.
func Map[T, U any](items []T, f func(T) U) []U {
	out := make([]U, len(items))
	for i, item := range items {
		out[i] = f(item)
	}
	return out
}

// Distinct returns the items without their repeats.
func Distinct[T comparable](items []T) []T {
	return Map(GroupBy(items, func(item T) T { return item }), func(same []T) T { return same[0] })
}

// FirstFew names the first few items for a message, and counts the rest.
func FirstFew[T any](items []T) string {
	const few = 5
	names := strings.Join(Map(items[:min(len(items), few)], func(item T) string { return fmt.Sprint(item) }), ", ")
	if len(items) > few {
		return fmt.Sprintf("%s and %d more", names, len(items)-few)
	}
	return names
}
