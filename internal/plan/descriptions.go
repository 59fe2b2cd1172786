package plan

import (
	"tare/internal/param"
	"tare/internal/workload"
)

// Descriptions returns the descriptions of a kind with its defaults, and then with
// each single choice changed. Together they show what it can measure and need.
func Descriptions(kind workload.Kind) []workload.Description {
	given := []param.Values{{}}
	for _, decl := range kind.Params {
		for _, choice := range decl.Choices {
			given = append(given, param.Values{decl.Name: param.Text(choice)})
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
