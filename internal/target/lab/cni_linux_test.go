package lab

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"tare/internal/testenv"
	"tare/internal/vocab"
)

func TestReferencePluginsCarryEveryPath(t *testing.T) {
	t.Parallel()
	testenv.Program(t, "/usr/lib/cni/bridge")
	for _, name := range []string{"bridge.conflist", "ptp.conf", "macvlan.conf", "bandwidth.conflist"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := openLab(t, "cni,config="+filepath.Join(testenv.ModuleRoot(t), "examples", "cni", name))
			for range 2 {
				if a, err := s.Attach(t.Context()); err != nil || a.Add <= 0 || a.FirstPacket <= a.Add || a.Del <= 0 {
					t.Errorf("attach: %+v, %v", a, err)
				}
			}
			for _, path := range []vocab.Path{vocab.Pod, vocab.Service, vocab.SameNode} {
				pair := pairOf(t, s, path)
				report, _ := loadAndProve(t, pair, pair, "tcp-stream,direction=both")
				if len(failed(report)) > 0 || len(report.Proofs) == 0 {
					t.Errorf("%s: %+v", path, report)
				}
			}
		})
	}
}

func TestPluginFailuresShowTheirOutput(t *testing.T) {
	t.Parallel()
	openLab(t, "host")
	testenv.Program(t, "/usr/lib/cni/ptp")
	const ptp = "exec env CNI_PATH=/usr/lib/cni /usr/lib/cni/ptp"
	for name, c := range map[string]struct{ script, settings, options, want string }{
		"error": {
			script: `echo '{"code": 7, "msg": "no room", "details": "pool is empty"}'; exit 1`,
			want:   "no room; pool is empty",
		},
		"crash": {script: "echo 'panic: oh' >&2; exit 2", want: `exit status 2; it said "panic: oh"`},
		"hang": {
			script: "echo waiting for the daemon >&2; sleep 600 & wait", options: ",plugin-timeout=3s",
			want: `within 3s (plugin-timeout= allows more); it said "waiting for the daemon"`,
		},
		"nothing": {script: `echo '{"cniVersion": "1.0.0"}'`, want: "made no interface"},
		// The configuration is more than a pipe holds, so writing it to the plugin must fail.
		"unread input": {
			script: "exec <&-; sleep 0.2; echo sorry >&2; exit 2", want: `it said "sorry"`,
			settings: `, "padding": "` + strings.Repeat("x", 200_000) + `"`,
		},
		"clash": {
			script: ptp, settings: `, "ipam": {"type": "host-local", "subnet": "10.1.0.0/24"}`,
			want: "a range of its own",
		},
		"island": {
			script: ptp, settings: `, "ipam": {"type": "host-local", "subnet": "${POD_RANGE}"}`, want: "default route",
		},
	} {
		t.Run(name, func(t *testing.T) {
			dir := t.TempDir()
			for file, text := range map[string]string{
				"mine":   "#!/bin/sh\n[ $CNI_COMMAND = ADD ] || exit 0\n" + c.script + "\n",
				"a.conf": `{"cniVersion": "1.0.0", "name": "n", "type": "mine"` + c.settings + "}",
			} {
				if err := os.WriteFile(filepath.Join(dir, file), []byte(text), 0o700); err != nil {
					t.Fatal(err)
				}
			}
			spec := specOf("cni,bin=" + dir + ",config=" + dir + "/a.conf" + c.options)
			spec.Needs.Paths = onlyPod
			if _, err := open(t.Context(), name, spec); err == nil || !strings.Contains(err.Error(), c.want) {
				t.Errorf("got %v, want %q", err, c.want)
			}
		})
	}
}
