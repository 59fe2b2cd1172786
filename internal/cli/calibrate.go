package cli

import (
	"errors"

	"github.com/spf13/cobra"

	"tare/internal/plan"
)

func (a *app) calibrateCommand() *cobra.Command {
	var f runFlags
	cmd := &cobra.Command{
		Use:   "calibrate",
		Short: "Measure the built-in probes beside the reference tools",
		Long: "Run each built-in probe and each reference tool that is installed in the same shuffled rounds,\n" +
			"on one path, and give their ratio with its interval. It uses the lab's bare host unless a\n" +
			"subject is given.",
		Example: `  tare calibrate
  tare calibrate --workload tcp-rr --workload tcp-stream,streams=8,engine=iperf3
  tare calibrate --subject prod=kubernetes,context=prod,image=registry.example/tare-tools`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if f.profile != "" || cmd.Flags().Changed("check") {
				return usage(errors.New("calibrate takes no --check or --profile"))
			}
			p, err := plan.LoadCalibration(a.catalogue, f.input(""))
			return a.carryOut(cmd.Context(), p, err, &f)
		},
	}
	f.register(cmd, a.catalogue)
	for _, name := range []string{"check", "profile"} {
		cmd.Flags().Lookup(name).Hidden = true
	}
	for name, help := range map[string]string{
		"subject":  "where to measure, as KIND[,key=value...] (default host,dir=/var/tmp)",
		"context":  "measure in this cluster, by its kubectl context",
		"workload": "calibrate only this, as KIND[,key=value...]; engine= picks the tool; repeats",
		"budget":   "the most time to spend (default 5m)",
		"baseline": "builtin compares each tool with the probe, and not the probe with each tool",
	} {
		cmd.Flags().Lookup(name).Usage = help
	}
	return cmd
}
