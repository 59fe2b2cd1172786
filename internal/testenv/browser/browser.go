// Package browser shows local pages in headless Chromium, for the tests and
// screenshots of reports. The browser can resolve no name.
package browser

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/chromedp"
)

// Program is the browser's name on PATH.
const Program = "chromium"

// A Screen is what a page is shown on.
type Screen struct {
	Width, Height int64
	Scale         float64 // device pixels in a CSS pixel; 0 is 1
	Dark, Print   bool
}

// A Tab is a running browser with one page.
type Tab struct {
	ctx  context.Context //nolint:containedctx // chromedp keeps its browser in one.
	stop func()

	mu       sync.Mutex
	requests []string
}

// Start starts a browser, which ends with ctx or Close.
func Start(ctx context.Context) (*Tab, error) {
	path, err := exec.LookPath(Program)
	if err != nil {
		return nil, err
	}
	options := append(slices.Clone(chromedp.DefaultExecAllocatorOptions[:]),
		chromedp.ExecPath(path), chromedp.DisableGPU, chromedp.WSURLReadTimeout(2*time.Minute),
		chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true),
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND"),
		// Chromium refuses to run as root with its sandbox.
		chromedp.Flag("no-sandbox", os.Geteuid() == 0))
	ctx, stopBrowser := chromedp.NewExecAllocator(ctx, options...)
	ctx, stopTab := chromedp.NewContext(ctx)
	t := &Tab{ctx: ctx, stop: func() { stopTab(); stopBrowser() }}
	err = chromedp.Listen(ctx, func(event any) {
		if sent, ok := event.(*network.EventRequestWillBeSent); ok {
			t.mu.Lock()
			defer t.mu.Unlock()
			t.requests = append(t.requests, sent.Request.URL)
		}
	})
	if err != nil {
		t.Close()
		return nil, fmt.Errorf("start %s: %w", Program, err)
	}
	return t, nil
}

// Close ends the browser.
func (t *Tab) Close() { t.stop() }

// Show opens a file on a screen.
func (t *Tab) Show(file string, s Screen) error {
	path, err := filepath.Abs(file)
	if err != nil {
		return err
	}
	scheme := &emulation.MediaFeature{Name: "prefers-color-scheme", Value: "light"}
	media := emulation.SetEmulatedMediaParams{Media: "screen", Features: []*emulation.MediaFeature{scheme}}
	if s.Dark {
		scheme.Value = "dark"
	}
	if s.Print {
		media.Media = "print"
	}
	t.mu.Lock()
	t.requests = nil
	t.mu.Unlock()
	_, err = chromedp.Call(t.ctx, emulation.SetEmulatedMedia, media)
	return errors.Join(err, chromedp.Do(t.ctx,
		chromedp.EmulateViewport(s.Width, s.Height, chromedp.EmulateScale(max(s.Scale, 1))),
		chromedp.Navigate((&url.URL{Scheme: "file", Path: path}).String())))
}

// Requests lists all that was asked for since Show, the page itself included.
func (t *Tab) Requests() []string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return slices.Clone(t.requests)
}

// Evaluate returns the value of a JavaScript expression.
func Evaluate[T any](t *Tab, expression string) (T, error) {
	return chromedp.Run(t.ctx, chromedp.Evaluate[T](expression))
}

// Screenshot returns what is on the screen, as PNG.
func (t *Tab) Screenshot() ([]byte, error) { return chromedp.Run(t.ctx, chromedp.CaptureScreenshot()) }

// PDF returns the page as it would be printed.
func (t *Tab) PDF() ([]byte, error) {
	return chromedp.Run(t.ctx, chromedp.PrintToPDF(chromedp.PDFPreferCSSPageSize()))
}
