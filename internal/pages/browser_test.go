//go:build outside

package pages_test

import (
	"context"
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/chromedp/chromedp"

	"github.com/tacho-telemetry/tacho/internal/testkit"
)

var screenshots = flag.String("screenshots", "", "a folder for pictures of the pages")

// tab is a real Chromium on a site. Anything in its console fails the test, but
// for its advice on the tests' own reading of pixels.
type tab struct {
	t    *testing.T
	ctx  context.Context
	base string
	// refusal says that the test is about to have one request refused, which the console logs.
	refusal atomic.Bool
	// refusals says that any number may be.
	refusals atomic.Bool
}

func (s *site) browse(t *testing.T) *tab {
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.WindowSize(1360, 1000), chromedp.DisableGPU,
		chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true))
	if os.Geteuid() == 0 {
		options = append(options, chromedp.NoSandbox)
	}
	ctx, stopTimer := context.WithTimeout(context.Background(), 5*time.Minute)
	ctx, stopBrowser := chromedp.NewExecAllocator(ctx, options...)
	ctx, stopTab := chromedp.NewContext(ctx)
	b := &tab{t: t, ctx: ctx, base: s.Base}
	b.do(chromedp.EmulateViewport(1360, 1000))
	console, done := chromedp.Console(ctx), make(chan struct{})
	go func() {
		defer close(done)
		for message, err := range console {
			text := fmt.Sprintf("%+v", message)
			expected := strings.Contains(text, "status of 400") && (b.refusal.Swap(false) || b.refusals.Load())
			if err == nil && !expected && !strings.Contains(text, "willReadFrequently") {
				t.Errorf("the console says: %.400s", text)
			}
		}
	}()
	t.Cleanup(func() {
		stopTab()
		stopBrowser()
		stopTimer()
		<-done
	})
	return b
}

func (b *tab) do(steps ...chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	testkit.Check(b.t, chromedp.Do(b.ctx, steps...))
}

// load does what leads to another page, and waits for that.
func (b *tab) load(steps ...chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	b.eval("window.earlier = true")
	b.do(steps...)
	testkit.Eventually(b.t, "the next page", func() bool {
		loaded, err := chromedp.Run(b.ctx, chromedp.Evaluate[bool](`!window.earlier && document.readyState === "complete"`))
		return err == nil && loaded // asking fails while the page is being replaced
	})
}

func (b *tab) open(path string) { b.t.Helper(); b.load(chromedp.Navigate(b.base + path)) }

func click(selector string) chromedp.Action[chromedp.Void] {
	return chromedp.Click(chromedp.CSS(selector))
}

func typeIn(selector, keys string) chromedp.Action[chromedp.Void] {
	return chromedp.SendKeys(chromedp.CSS(selector), keys)
}

// eval returns an expression's value as text. $ finds an element.
func (b *tab) eval(expression string) string {
	b.t.Helper()
	text, err := chromedp.Run(b.ctx, chromedp.Evaluate[string](
		"(async ($) => String(await ("+expression+")))((s) => document.querySelector(s))", chromedp.EvalAwaitPromise))
	testkit.Check(b.t, err)
	return text
}

func (b *tab) waitFor(condition string) {
	b.t.Helper()
	testkit.Eventually(b.t, condition, func() bool { return b.eval("Boolean("+condition+")") == "true" })
}

func (b *tab) shows(selector string, parts ...string) {
	b.t.Helper()
	quoted, _ := json.Marshal(selector)
	text := b.eval("$(" + string(quoted) + ")?.textContent")
	for _, part := range parts {
		if !strings.Contains(text, part) {
			b.t.Errorf("%s shows %.300q, without %q", selector, strings.Join(strings.Fields(text), " "), part)
		}
	}
}

// look checks that the page fits its window, and may keep a picture of it.
func (b *tab) look(name string) {
	b.t.Helper()
	if b.eval("document.documentElement.scrollWidth <= innerWidth") != "true" {
		b.t.Errorf("%s is wider than the window", name)
	}
	if *screenshots != "" {
		picture, err := chromedp.Run(b.ctx, chromedp.FullScreenshot(100))
		testkit.Check(b.t, err)
		testkit.Check(b.t, os.WriteFile(filepath.Join(*screenshots, name+".png"), picture, 0o600))
	}
}
