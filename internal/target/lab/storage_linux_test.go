package lab

import (
	"bytes"
	"crypto/rand"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"tare/internal/agent"
	"tare/internal/target"
	"tare/internal/testenv"
)

func TestDiskHidesAMarkerOnlyWhenEncrypted(t *testing.T) {
	t.Parallel()
	testenv.Root(t)
	for kind, encryption := range map[string]string{"ext4": "none", "fscrypt": "fscrypt"} {
		t.Run(kind, func(t *testing.T) {
			images := t.TempDir()
			s := openLab(t, "host,disk="+kind+",dir="+images)
			env, err := s.Environment(t.Context())
			if err != nil || env.Storage.Encryption != encryption || env.Storage.Filesystem != "ext4" {
				t.Fatalf("got %+v, %v", env.Storage, err)
			}
			volume, err := s.Volume(t.Context(), target.Placement{})
			if err != nil {
				t.Fatal(err)
			}
			marker := rand.Text()
			exit, err := agent.Run.Call(t.Context(), volume.Conn, agent.Program{
				Dir:  volume.Dir,
				Args: []string{"sh", "-c", `echo "$0" >marked && sync -f marked && cat marked`, marker},
			})
			if err != nil || strings.TrimSpace(exit.Stdout) != marker {
				t.Fatalf("got %+v, %v", exit, err)
			}
			if found := deviceHolds(t, env.Storage.Device, marker); found != (encryption == "none") {
				t.Errorf("the marker is in the image: %v", found)
			}
			if left, _ := os.ReadDir(images); len(left) > 0 {
				t.Errorf("the image has a name: %v", left)
			}
			if err := s.Close(t.Context()); err != nil {
				t.Fatal(err)
			}
			for limit := time.Now().Add(time.Minute); ; time.Sleep(10 * time.Millisecond) {
				image, _ := os.ReadFile(filepath.Join("/sys/block", env.Storage.Device, "loop/backing_file"))
				if !bytes.HasPrefix(image, []byte(images)) {
					break
				} else if time.Now().After(limit) {
					t.Fatalf("%s is still attached", env.Storage.Device)
				}
			}
		})
	}
}

// deviceHolds searches a loop device, which is its image byte for byte.
func deviceHolds(t *testing.T, device, marker string) bool {
	t.Helper()
	f, err := os.OpenFile("/dev/"+device, os.O_RDONLY|unix.O_DIRECT, 0)
	if err != nil {
		t.Fatal(err)
	}
	defer f.Close()
	buffer, err := unix.Mmap(-1, 0, 1<<20, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANONYMOUS)
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = unix.Munmap(buffer) }()
	for total := 0; ; {
		n, err := f.Read(buffer)
		total += n
		if bytes.Contains(buffer[:n], []byte(marker)) {
			return true
		}
		if err != nil {
			if total < 256<<20 {
				t.Fatalf("read only %d bytes: %v", total, err)
			}
			return false
		}
	}
}
