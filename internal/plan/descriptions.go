package plan

import (
	"maps"
	"slices"

	"tare/internal/param"
	"tare/internal/workload"
)

// Descriptions returns the descriptions of a kind with its defaults, and then with each
// one or two of its parameters changed. Together they show what it can measure and need.
func Descriptions(kind workload.Kind) []workload.Description {
	given := []param.Values{{}}
	for _, decl := range kind.Params {
		for _, before := range given {
			for _, value := range variations(decl) {
				if len(before) < 2 {
					values := maps.Clone(before)
					values[decl.Name] = value
					given = append(given, values)
				}
			}
		}
	}
	var descriptions []workload.Description
	for _, values := range given {
		combinations, _ := expand(kind, kind.Params, []param.Values{values}) // A refused choice shows nothing.
		for _, params := range combinations {
			if !hasRequired("", kind.Params, params, new(mistakes)) {
				continue
			}
			if description, err := kind.Describe(params); err == nil {
				descriptions = append(descriptions, description)
			}
		}
	}
	return descriptions
}

func variations(decl param.Decl) (values []param.Value) {
	for _, text := range slices.Concat(decl.Choices, decl.Examples) {
		if value, err := decl.Parse(text); err == nil {
			values = append(values, value)
		}
	}
	return values
}
