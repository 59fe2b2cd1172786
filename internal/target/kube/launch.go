package kube

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	utilexec "k8s.io/client-go/util/exec"

	"tare/internal/agent"
	"tare/internal/agent/embed"
	"tare/internal/pods"
	"tare/internal/target"
)

const (
	// uploadTimeout allows for a slow line to the cluster.
	uploadTimeout = 5 * time.Minute
	// slowUpload is how long an upload may take before the user is told of it.
	slowUpload = 10 * time.Second
	// execTries is how often an agent is sent whose stream fails.
	execTries = 3
)

// prelude runs its arguments, after it has ended an agent whose stream was
// lost: that one may still hold ports and send load.
const prelude = `cd ` + scratchDir + ` || exit
if [ -e .tare-pid ] && read -r old <.tare-pid; then
	case $(readlink "/proc/$old/exe") in */tare-agent.*) kill "$old" ;; esac
fi
echo $$ >.tare-pid
export HOME=` + scratchDir + `
exec "$@"`

// agents finds the binary for each architecture once.
type agents struct {
	explicit string // the flag --agent

	mu    sync.Mutex
	found map[string]embed.Binary
}

func (a *agents) find(arch string) (embed.Binary, error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if binary, ok := a.found[arch]; ok {
		return binary, nil
	}
	binary, err := embed.Find(a.explicit, arch)
	if err != nil {
		return binary, err
	}
	if a.found == nil {
		a.found = map[string]embed.Binary{}
	}
	a.found[arch] = binary
	return binary, nil
}

// release frees the binaries' memory.
func (a *agents) release() {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.found = nil
}

// check makes sure that there is an agent for each chosen node.
func (a *agents) check(s *survey, chosen []string) error {
	for _, name := range chosen {
		if node := s.node(name); node != nil {
			if _, err := a.find(node.Status.NodeInfo.Architecture); err != nil {
				return fmt.Errorf("node %s: %w", name, err)
			}
		}
	}
	return nil
}

// Agent implements cluster.Access. It streams the agent into a running pod, which verifies its checksum.
func (s *subject) Agent(ctx context.Context, pod *corev1.Pod) (client *agent.Client, err error) {
	ctx, cancel := context.WithTimeout(ctx, uploadTimeout)
	defer cancel()
	for range execTries {
		var exit utilexec.ExitError
		client, err = s.launch(ctx, pod)
		if errors.As(err, &exit) && exit.ExitStatus() == 127 {
			err = fmt.Errorf("%w (the image needs a shell and its basic tools, as busybox has)", err)
			break
		}
		if err == nil || pods.IsRefusal(err) || pods.Sleep(ctx, pods.RetryInterval) != nil {
			break
		}
	}
	if err != nil {
		return nil, fmt.Errorf("pod %s: %w", pod.Name, pods.WithAdvice(err))
	}
	if err := target.ProveSSBD(ctx, client, s.Options); err != nil {
		return nil, errors.Join(err, client.Close())
	}
	return client, nil
}

func (s *subject) launch(ctx context.Context, pod *corev1.Pod) (*agent.Client, error) {
	arch, err := s.architecture(ctx, pod)
	if err != nil {
		return nil, fmt.Errorf("read its architecture: %w", err)
	}
	binary, err := s.agents.find(arch)
	if err != nil {
		return nil, err
	}
	command := append([]string{"sh", "-c", prelude, "tare"}, binary.Command(target.AgentArgs(s.Options)...)...)
	stream := s.api.stream(ctx, pod, command)
	binary.Send(stream)
	defer time.AfterFunc(slowUpload, func() {
		s.Log(fmt.Sprintf("still sending the agent (%s, %d MB) to pod %s",
			binary.Source, len(binary.Data)/1e6, pod.Name))
	}).Stop()
	return agent.Connect(ctx, stream)
}

// architecture asks the pod where its node cannot be read.
func (s *subject) architecture(ctx context.Context, pod *corev1.Pod) (string, error) {
	if node := s.survey.node(pod.Spec.NodeName); node != nil {
		return node.Status.NodeInfo.Architecture, nil
	}
	return s.api.output(ctx, pod, "uname -m")
}
