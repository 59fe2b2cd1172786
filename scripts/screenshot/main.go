// Command screenshot takes a picture of an HTML report.
//
//	screenshot [flags] REPORT.html PICTURE.png
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"

	"tare/internal/testenv/browser"
)

func main() {
	screen := browser.Screen{Height: 800}
	flag.Int64Var(&screen.Width, "width", 1200, "width of the window")
	flag.Float64Var(&screen.Scale, "scale", 1, "pixels of the picture for each of the page")
	flag.BoolVar(&screen.Dark, "dark", false, "prefer the dark colours")
	flag.BoolVar(&screen.Print, "print", false, "use the style for printing")
	through := flag.String("through", "body", "CSS selector of the last element to show")
	flag.Parse()
	if err := run(flag.Args(), screen, *through); err != nil {
		fmt.Fprintln(os.Stderr, "screenshot:", err)
		os.Exit(1)
	}
}

func run(args []string, screen browser.Screen, through string) error {
	if len(args) != 2 {
		return errors.New("usage: screenshot [flags] REPORT.html PICTURE.png")
	}
	tab, err := browser.Start(context.Background())
	if err != nil {
		return err
	}
	defer tab.Close()
	if err := tab.Show(args[0], screen); err != nil {
		return err
	}
	screen.Height, err = browser.Evaluate[int64](tab,
		fmt.Sprintf("Math.ceil(document.querySelector(%q).getBoundingClientRect().bottom) + 16", through))
	if err != nil {
		return fmt.Errorf("find %s in the page: %w", through, err)
	}
	if err := tab.Show(args[0], screen); err != nil {
		return err
	}
	picture, err := tab.Screenshot()
	if err != nil {
		return err
	}
	return os.WriteFile(args[1], picture, 0o644) //nolint:gosec // The picture is for publishing.
}
