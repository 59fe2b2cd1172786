package cli

import (
	"github.com/spf13/cobra"

	"tare/internal/plan"
)

func (a *app) schemaCommand() *cobra.Command {
	return &cobra.Command{
		Use: "schema", Short: "Print the JSON Schema of suite files, for editors", Args: cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error { return writeJSON(a.Out, plan.Schema(a.catalogue)) },
	}
}
