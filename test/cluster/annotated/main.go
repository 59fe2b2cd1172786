// Annotated is a CNI plugin for the end of a list. For a pod with a given
// annotation it runs one more of the stock plugins, as Multus would.
package main

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/containernetworking/cni/pkg/invoke"
)

type config struct {
	Delegates []struct {
		// Annotation is written as KEY=VALUE.
		Annotation, Interface string
		Config                json.RawMessage
	}
	RuntimeConfig struct {
		Annotations map[string]string `json:"io.kubernetes.cri.pod-annotations"`
	}
	PrevResult json.RawMessage
}

func main() {
	if err := run(context.Background(), os.Getenv("CNI_COMMAND")); err != nil {
		fmt.Fprintln(os.Stderr, "annotated:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, command string) error {
	var c config
	if err := json.NewDecoder(os.Stdin).Decode(&c); err != nil {
		return fmt.Errorf("read the configuration: %w", err)
	}
	for _, d := range c.Delegates {
		if key, value, _ := strings.Cut(d.Annotation, "="); c.RuntimeConfig.Annotations[key] != value {
			continue
		}
		if err := delegate(ctx, command, d.Interface, d.Config); err != nil {
			return err
		}
	}
	if command != "ADD" {
		return nil
	}
	// The runtime learns only of the pod's first network.
	_, err := os.Stdout.Write(c.PrevResult)
	return err
}

func delegate(ctx context.Context, command, device string, config []byte) error {
	var plugin struct{ Type string }
	if err := json.Unmarshal(config, &plugin); err != nil {
		return fmt.Errorf("read a delegate's configuration: %w", err)
	}
	folder := os.Getenv("CNI_PATH")
	return invoke.ExecPluginWithoutResult(ctx, filepath.Join(folder, plugin.Type), config, &invoke.Args{
		Command: command, ContainerID: os.Getenv("CNI_CONTAINERID"), NetNS: os.Getenv("CNI_NETNS"),
		IfName: device, Path: folder,
	}, nil)
}
