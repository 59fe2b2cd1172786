package kube

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/tools/remotecommand"
	"k8s.io/streaming/pkg/httpstream"

	"tare/internal/agent/rpc"
	"tare/internal/pods"
)

// exitTimeout is how long a program gets to end after its input has closed.
const exitTimeout = 6 * time.Second

// exec runs a command in tare's container until it ends. As kubectl does,
// it tries a WebSocket and then SPDY. Its errors hold the end of the command's stderr.
func (c *client) exec(ctx context.Context, pod *corev1.Pod, command []string, stdin io.Reader, stdout io.Writer) error {
	url := c.Core.Post().Namespace(pod.Namespace).Resource("pods").Name(pod.Name).
		SubResource("exec").Timeout(0).
		VersionedParams(&corev1.PodExecOptions{
			Container: pods.ContainerName, Command: command,
			Stdin: stdin != nil, Stdout: true, Stderr: true,
		}, c.Parameters).URL()
	webSocket, webSocketErr := remotecommand.NewWebSocketExecutor(c.config, http.MethodGet, url.String())
	spdy, spdyErr := remotecommand.NewSPDYExecutor(c.config, http.MethodPost, url)
	executor, err := remotecommand.NewFallbackExecutor(webSocket, spdy, func(err error) bool {
		return httpstream.IsUpgradeFailure(err) || httpstream.IsHTTPSProxyError(err)
	})
	if err := cmp.Or(webSocketErr, spdyErr, err); err != nil {
		return err
	}
	var stderr rpc.Tail
	err = executor.StreamWithContext(ctx, remotecommand.StreamOptions{Stdin: stdin, Stdout: stdout, Stderr: &stderr})
	if tail := stderr.String(); err != nil && tail != "" {
		return fmt.Errorf("%w: %s", err, tail)
	}
	return err
}

// endMarker closes a script's output, since a stream that is cut can end with the status 0.
const endMarker = "tare-end"

var errStreamCut = errors.New("the exec stream ended early")

// output runs a shell script to its end and returns the little that it printed.
func (c *client) output(ctx context.Context, pod *corev1.Pod, script string) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, pods.CallTimeout)
	defer cancel()
	var stdout rpc.Tail
	if err := c.exec(ctx, pod, []string{"sh", "-c", script + " && echo " + endMarker}, nil, &stdout); err != nil {
		return "", err
	}
	text, whole := strings.CutSuffix(stdout.String(), endMarker)
	if !whole {
		return "", errStreamCut
	}
	return strings.TrimSpace(text), nil
}

// A stream is the standard input and output of a program in a pod.
type stream struct {
	*io.PipeReader
	*io.PipeWriter
	cancel context.CancelFunc
	ended  chan struct{}
}

// stream starts a command that outlives ctx.
func (c *client) stream(ctx context.Context, pod *corev1.Pod, command []string) *stream {
	ctx, cancel := context.WithCancel(context.WithoutCancel(ctx))
	stdin, input := io.Pipe()
	output, stdout := io.Pipe()
	s := &stream{output, input, cancel, make(chan struct{})}
	go func() {
		defer close(s.ended)
		err := c.exec(ctx, pod, command, stdin, stdout)
		stdout.CloseWithError(err)
		stdin.CloseWithError(err)
	}()
	return s
}

// Close ends the program's input, and gives it a moment to clean up.
func (s *stream) Close() error {
	err := s.PipeWriter.Close()
	go func() { _, _ = io.Copy(io.Discard, s.PipeReader) }() // The command cannot end while its output waits.
	select {
	case <-s.ended:
	case <-time.After(exitTimeout):
	}
	s.cancel()
	return errors.Join(err, s.PipeReader.Close())
}
