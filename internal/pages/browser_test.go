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

	"github.com/chromedp/cdproto/browser"
	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/chromedp"

	"github.com/tacho-telemetry/tacho/internal/testkit"
)

var screenshots = flag.String("screenshots", "", "a folder for pictures of the pages")

// These are the size of the window, in CSS pixels.
const windowWidth, windowHeight = 1360, 1000

// engine is what a tab needs of its browser.
type engine interface {
	navigate(url string) error
	// evaluate returns the string that an expression gives, or that its promise does.
	evaluate(expression string) (string, error)
	click(selector string) error
	// press takes a character, or a key of the package kb.
	press(key string) error
	screenshot() ([]byte, error)
	// downloads returns the folder in which files are saved from now on.
	downloads() (string, error)
}

// tab is a real browser on a site. Anything in Chromium's console fails the test, but
// for its advice on the tests' own reading of pixels, and its word that logging out has
// cleared the cache. So does a script's error in Firefox.
//
// The methods that take chromedp's steps work only in Chromium. The others work in both.
type tab struct {
	t      *testing.T
	engine engine
	// ctx is chromedp's. It is nil in Firefox.
	ctx  context.Context
	base string
	// refusal says that the test is about to have one request refused, which the console logs.
	refusal atomic.Bool
	// refusals says that any number may be.
	refusals atomic.Bool
	// notFound says that any number of requests may find nothing.
	notFound atomic.Bool
}

// inEachBrowser runs a test in Chromium, and then in Firefox.
func (s *site) inEachBrowser(t *testing.T, test func(t *testing.T, b *tab)) {
	t.Run("Chromium", func(t *testing.T) { test(t, s.browse(t)) })
	t.Run("Firefox", func(t *testing.T) { test(t, s.browseFirefox(t)) })
}

// browse starts Chromium.
func (s *site) browse(t *testing.T) *tab {
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.WindowSize(windowWidth, windowHeight),
		chromedp.DisableGPU, chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true))
	if os.Geteuid() == 0 {
		options = append(options, chromedp.NoSandbox)
	}
	ctx, stopTimer := context.WithTimeout(context.Background(), 5*time.Minute)
	ctx, stopBrowser := chromedp.NewExecAllocator(ctx, options...)
	ctx, stopTab := chromedp.NewContext(ctx)
	b := &tab{t: t, engine: chromium{t, ctx}, ctx: ctx, base: s.Base}
	b.do(chromedp.EmulateViewport(windowWidth, windowHeight))
	console, done := chromedp.Console(ctx), make(chan struct{})
	go func() {
		defer close(done)
		for message, err := range console {
			text := fmt.Sprintf("%+v", message)
			expected := strings.Contains(text, "status of 400") && (b.refusal.Swap(false) || b.refusals.Load())
			expected = expected || strings.Contains(text, "status of 404") && b.notFound.Load()
			expected = expected || strings.Contains(text, `/logout': Cleared data types: "cache"`)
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

// chromium is the engine that chromedp drives.
type chromium struct {
	t   *testing.T
	ctx context.Context
}

func (c chromium) navigate(url string) error   { return chromedp.Do(c.ctx, chromedp.Navigate(url)) }
func (c chromium) click(selector string) error { return chromedp.Do(c.ctx, click(selector)) }

// press sends a letter with its key, as a keyboard does. A page that takes the key then keeps the letter from being typed.
func (c chromium) press(key string) error {
	if key < "a" || key > "z" {
		return chromedp.Do(c.ctx, chromedp.KeyEvent(key))
	}
	for _, kind := range []input.DispatchKeyEventType{input.DispatchKeyEventTypeKeyDown, input.DispatchKeyEventTypeKeyUp} {
		event := input.DispatchKeyEventParams{Type: kind, Key: key, Text: key}
		if _, err := chromedp.Call(c.ctx, input.DispatchKeyEvent, event); err != nil {
			return err
		}
	}
	return nil
}

func (c chromium) evaluate(expression string) (string, error) {
	return chromedp.Run(c.ctx, chromedp.Evaluate[string](expression, chromedp.EvalAwaitPromise))
}

func (c chromium) screenshot() ([]byte, error) {
	return chromedp.Run(c.ctx, chromedp.FullScreenshot(100))
}

func (c chromium) downloads() (string, error) {
	dir := c.t.TempDir()
	allow := browser.SetDownloadBehaviorParams{Behavior: browser.SetDownloadBehaviorBehaviorAllow, DownloadPath: dir}
	_, err := chromedp.Call(c.ctx, browser.SetDownloadBehavior, allow)
	return dir, err
}

func (b *tab) isChromium() bool { return b.ctx != nil }

func (b *tab) do(steps ...chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	if !b.isChromium() {
		b.t.Fatal("chromedp's steps work only in Chromium")
	}
	testkit.Check(b.t, chromedp.Do(b.ctx, steps...))
}

// load does what leads to another page, and waits for that.
func (b *tab) load(steps ...chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	b.loadBy(func() { b.do(steps...) })
}

// loadBy is load for either browser.
func (b *tab) loadBy(leave func()) {
	b.t.Helper()
	b.eval("window.earlier = true")
	leave()
	testkit.Eventually(b.t, "the next page", func() bool {
		loaded, err := b.engine.evaluate(`String(!window.earlier && document.readyState === "complete")`)
		return err == nil && loaded == "true" // asking fails while the page is being replaced
	})
}

func (b *tab) open(path string) {
	b.t.Helper()
	b.loadBy(func() { testkit.Check(b.t, b.engine.navigate(b.base+path)) })
}

// clickOn waits for an element, and clicks it with the mouse.
func (b *tab) clickOn(selector string) {
	b.t.Helper()
	testkit.Check(b.t, b.engine.click(selector))
}

// pressKey presses a character, or a key of the package kb.
func (b *tab) pressKey(key string) {
	b.t.Helper()
	testkit.Check(b.t, b.engine.press(key))
}

func click(selector string) chromedp.Action[chromedp.Void] {
	return chromedp.Click(chromedp.CSS(selector))
}

func typeIn(selector, keys string) chromedp.Action[chromedp.Void] {
	return chromedp.SendKeys(chromedp.CSS(selector), keys)
}

// eval returns an expression's value as text. $ finds an element.
func (b *tab) eval(expression string) string {
	b.t.Helper()
	text, err := b.engine.evaluate("(async ($) => String(await (" + expression + ")))((s) => document.querySelector(s))")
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
		picture, err := b.engine.screenshot()
		testkit.Check(b.t, err)
		testkit.Check(b.t, os.WriteFile(filepath.Join(*screenshots, name+".png"), picture, 0o600))
	}
}
