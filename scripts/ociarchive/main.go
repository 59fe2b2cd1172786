// Ociarchive packs a folder as a container image of one layer, in an OCI
// archive. The image is for Linux. All files
// belong to root and have one fixed date, so equal folders give equal archives.
package main

import (
	"archive/tar"
	"compress/gzip"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"time"

	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/layout"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
	"github.com/google/go-containerregistry/pkg/v1/types"
)

func main() {
	reference := flag.String("name", "", "the image's full name, with its tag")
	root := flag.String("root", "", "the folder to pack")
	config := flag.String("config", "{}", "the image's configuration (Env, Cmd, User and so on), as JSON")
	arch := flag.String("arch", runtime.GOARCH, "the architecture that the image is for")
	out := flag.String("out", "", "the archive to write")
	flag.Parse()
	if err := run(*reference, *root, *config, *arch, *out); err != nil {
		fmt.Fprintln(os.Stderr, "ociarchive:", err)
		os.Exit(1)
	}
}

func run(reference, root, configJSON, arch, out string) error {
	if reference == "" || root == "" || out == "" {
		return errors.New("want -name, -root and -out")
	}
	tag, err := name.NewTag(reference)
	if err != nil {
		return err
	}
	var config v1.Config
	if err := json.Unmarshal([]byte(configJSON), &config); err != nil {
		return fmt.Errorf("read -config: %w", err)
	}
	work, err := os.MkdirTemp(filepath.Dir(out), ".ociarchive")
	if err != nil {
		return err
	}
	defer os.RemoveAll(work)

	image, err := newImage(root, config, arch, filepath.Join(work, "layer"))
	if err != nil {
		return fmt.Errorf("pack %s: %w", root, err)
	}
	folder, err := layout.Write(filepath.Join(work, "layout"), empty.Index)
	if err != nil {
		return err
	}
	if err := folder.AppendImage(image, layout.WithAnnotations(map[string]string{
		"io.containerd.image.name":          reference,
		"org.opencontainers.image.ref.name": tag.TagStr(),
	})); err != nil {
		return err
	}
	archive := filepath.Join(work, "archive")
	if err := writeFile(archive, func(w io.Writer) error { return writeTar(w, string(folder)) }); err != nil {
		return err
	}
	return os.Rename(archive, out)
}

// newImage keeps the layer in the file scratch, which must outlive the image.
func newImage(root string, config v1.Config, arch, scratch string) (v1.Image, error) {
	if err := writeFile(scratch, func(w io.Writer) error {
		packer, _ := gzip.NewWriterLevel(w, gzip.BestSpeed) // fails only for an invalid level
		return errors.Join(writeTar(packer, root), packer.Close())
	}); err != nil {
		return nil, err
	}
	layer, err := tarball.LayerFromFile(scratch, tarball.WithMediaType(types.OCILayer))
	if err != nil {
		return nil, err
	}
	base, err := mutate.ConfigFile(
		mutate.ConfigMediaType(mutate.MediaType(empty.Image, types.OCIManifestSchema1), types.OCIConfigJSON),
		&v1.ConfigFile{OS: "linux", Architecture: arch, Config: config, RootFS: v1.RootFS{Type: "layers"}})
	if err != nil {
		return nil, err
	}
	return mutate.AppendLayers(base, layer)
}

func writeFile(path string, write func(io.Writer) error) error {
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	return errors.Join(write(file), file.Close())
}

func writeTar(w io.Writer, root string) error {
	archive, files := tar.NewWriter(w), os.DirFS(root)
	err := fs.WalkDir(files, ".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || path == "." {
			return err
		}
		return addEntry(archive, files, path, entry)
	})
	return errors.Join(err, archive.Close())
}

func addEntry(archive *tar.Writer, files fs.FS, path string, entry fs.DirEntry) error {
	info, err := entry.Info()
	if err != nil {
		return err
	}
	var target string
	if entry.Type() == fs.ModeSymlink {
		if target, err = fs.ReadLink(files, path); err != nil {
			return err
		}
	}
	seen, err := tar.FileInfoHeader(info, target)
	if err != nil {
		return err
	}
	if err := archive.WriteHeader(&tar.Header{
		Name: path, Typeflag: seen.Typeflag, Linkname: target, Mode: seen.Mode, Size: seen.Size, ModTime: time.Unix(0,
			0),
	}); err != nil || !entry.Type().IsRegular() {
		return err
	}
	file, err := files.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	_, err = io.Copy(archive, file)
	return err
}
