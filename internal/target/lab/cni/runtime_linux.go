package cni

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"os/exec"
	"syscall"
	"time"

	"github.com/containernetworking/cni/libcni"
	"github.com/containernetworking/cni/pkg/invoke"
	"github.com/containernetworking/cni/pkg/types"
	"github.com/containernetworking/cni/pkg/version"

	"tare/internal/agent/rpc"
)

// A Runtime runs a template's plugins in the namespaces of the calling thread.
type Runtime struct {
	Template Template
	// Dirs are searched for plugins in turn.
	Dirs []string
	// Timeout bounds each run of a plugin.
	Timeout time.Duration
}

// A Pod is a network namespace that is to have an interface.
type Pod struct {
	Placeholders
	ID, NetNS, Interface string
}

// A Sandbox is one pod's configuration, ready to be added and deleted.
type Sandbox struct {
	client *libcni.CNIConfig
	list   *libcni.NetworkConfigList
	pod    *libcni.RuntimeConf
}

// Prepare fills the template in for a pod.
func (r Runtime) Prepare(pod Pod) (*Sandbox, error) {
	list, err := r.Template.fill(pod.Placeholders)
	if err != nil {
		return nil, err
	}
	type ipRange struct {
		Subnet string `json:"subnet"`
	}
	return &Sandbox{libcni.NewCNIConfig(r.Dirs, &runner{timeout: r.Timeout}), list, &libcni.RuntimeConf{
		ContainerID: pod.ID, NetNS: pod.NetNS, IfName: pod.Interface,
		// Only plugins that declare the capability are given it.
		CapabilityArgs: map[string]any{"ipRanges": [][]ipRange{{{pod.PodRange.String()}}}},
	}}, nil
}

// Add runs the plugins' ADD.
func (s *Sandbox) Add(ctx context.Context) error {
	_, err := s.client.AddNetworkList(ctx, s.list, s.pod)
	return err
}

// Del runs the plugins' DEL.
func (s *Sandbox) Del(ctx context.Context) error { return s.client.DelNetworkList(ctx, s.list, s.pod) }

// A runner differs from libcni's own in that it ends a hanging plugin together
// with its children, and keeps what they had said.
type runner struct {
	version.PluginDecoder
	timeout time.Duration
}

func (*runner) FindInPath(plugin string, dirs []string) (string, error) {
	return invoke.FindInPath(plugin, dirs)
}

func (r *runner) ExecPlugin(ctx context.Context, path string, config []byte, env []string) ([]byte, error) {
	cause := fmt.Errorf("no answer within %v (plugin-timeout= allows more)", r.timeout)
	ctx, cancel := context.WithTimeoutCause(ctx, r.timeout, cause)
	defer cancel()
	var stdout bytes.Buffer
	var stderr rpc.Tail
	cmd := exec.CommandContext(ctx, path)
	cmd.Env, cmd.Stdin, cmd.Stdout, cmd.Stderr = env, bytes.NewReader(config), &stdout, &stderr
	cmd.SysProcAttr, cmd.WaitDelay = &syscall.SysProcAttr{Setpgid: true}, time.Second
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
	err := cmd.Run()
	if err == nil {
		return stdout.Bytes(), nil
	}
	var reported types.Error
	switch {
	case ctx.Err() != nil:
		err = context.Cause(ctx)
	case json.Unmarshal(stdout.Bytes(), &reported) == nil && reported.Msg != "":
		err = &reported
	case stdout.Len() > 0:
		err = fmt.Errorf("%w, with the output %.400q", err, bytes.TrimSpace(stdout.Bytes()))
	}
	if output := stderr.String(); output != "" {
		err = fmt.Errorf("%w; it said %q", err, output)
	}
	return nil, err
}
