package pdfreport_test

import (
	"bufio"
	"context"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/coder/websocket"
	"github.com/coder/websocket/wsjson"

	"linktest/tests/harness"
)

type params map[string]any

// browser is headless Chromium or Firefox, driven by WebDriver BiDi over loopback. Neither can look up a name.
type browser struct {
	name   string
	socket *websocket.Conn
	id     int
	events []string // errors, and requests for anything but data and files
}

func startChromium(t *testing.T, profile string) *browser {
	harness.Need(t, "chromium", "chromedriver")
	arguments := []string{
		"--headless", "--disable-gpu", "--disable-quic", "--hide-scrollbars", "--no-proxy-server",
		"--disable-background-networking", "--disable-component-update", "--disable-sync",
		"--host-resolver-rules=MAP * ~NOTFOUND", "--remote-debugging-pipe", "--user-data-dir=" + profile,
	}
	if os.Geteuid() == 0 {
		arguments = append(arguments, "--no-sandbox")
	}
	return connect(t, "chromium", exec.Command("chromedriver", "--port=0"), `successfully on port (\d+)`,
		params{"goog:chromeOptions": params{"args": arguments}})
}

const firefoxSettings = `user_pref("network.dns.disabled", true);
user_pref("network.proxy.type", 0);
user_pref("network.trr.mode", 5);
user_pref("network.captive-portal-service.enabled", false);
user_pref("network.connectivity-service.enabled", false);
user_pref("services.settings.server", "data:,#none");
user_pref("general.smoothScroll", false);
`

func startFirefox(t *testing.T, profile string) *browser {
	harness.Need(t, "firefox-esr")
	if err := os.WriteFile(filepath.Join(profile, "user.js"), []byte(firefoxSettings), 0o644); err != nil {
		t.Fatal(err)
	}
	cmd := exec.Command("firefox-esr", "--headless", "--no-remote", "--profile", profile, "--remote-debugging-port=0")
	cmd.Env = append(os.Environ(), "HOME="+profile, "MOZ_DISABLE_NONLOCAL_CONNECTIONS=1")
	return connect(t, "firefox", cmd, `listening on ws://127\.0\.0\.1:(\d+)`, params{})
}

// connect starts a program that announces its port, and opens a session there.
func connect(t *testing.T, name string, cmd *exec.Cmd, announcement string, capabilities params) *browser {
	output, theirs, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	cmd.Stdout, cmd.Stderr, cmd.SysProcAttr = theirs, theirs, &syscall.SysProcAttr{Setpgid: true}
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	theirs.Close()
	t.Cleanup(func() {
		_ = syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL)
		_ = cmd.Wait()
		output.Close()
	})
	_ = output.SetReadDeadline(time.Now().Add(harness.CommandLimit))
	var port []string
	for lines := bufio.NewScanner(output); port == nil; {
		if !lines.Scan() {
			t.Fatalf("%s named no port: %v", name, lines.Err())
		}
		port = regexp.MustCompile(announcement).FindStringSubmatch(lines.Text())
	}
	_ = output.SetReadDeadline(time.Time{})
	go io.Copy(io.Discard, output) //nolint:errcheck // it ends with the pipe

	ctx, cancel := context.WithTimeout(t.Context(), harness.CommandLimit)
	defer cancel()
	socket, _, err := websocket.Dial(ctx, "ws://127.0.0.1:"+port[1]+"/session", nil)
	if err != nil {
		t.Fatal(err)
	}
	socket.SetReadLimit(-1)
	t.Cleanup(func() { _ = socket.CloseNow() })
	b := &tab{browser: &browser{name: name, socket: socket}, t: t}
	b.call("session.new", params{"capabilities": params{"alwaysMatch": capabilities}})
	b.call("session.subscribe", params{"events": []string{"log.entryAdded", "network.beforeRequestSent"}})
	return b.browser
}

// tab is one of a browser.
type tab struct {
	*browser
	t       *testing.T
	context any
}

// newTab opens one of a desktop's size. At the end, its pages must have fetched nothing and raised no error.
func (br *browser) newTab(t *testing.T) *tab {
	b := &tab{browser: br, t: t}
	b.context = b.call("browsingContext.create", params{"type": "tab"})["context"]
	b.resize(1100, 800)
	t.Cleanup(func() {
		b.call("browsingContext.close", params{"context": b.context})
		if len(b.events) > 0 {
			t.Errorf("requests and errors: %q", b.events)
		}
		b.events = nil
	})
	return b
}

func (b *tab) call(method string, arguments params) params {
	b.t.Helper()
	ctx, cancel := context.WithTimeout(context.Background(), harness.CommandLimit)
	defer cancel()
	b.id++
	err := wsjson.Write(ctx, b.socket, params{"id": b.id, "method": method, "params": arguments})
	for err == nil {
		var reply struct {
			ID             int
			Error, Message string
			Result         params
			Params         struct {
				Level, Text string
				Request     struct{ URL string }
			}
		}
		err = wsjson.Read(ctx, b.socket, &reply)
		switch scheme, _, _ := strings.Cut(reply.Params.Request.URL, ":"); {
		case reply.Params.Level == "error":
			b.events = append(b.events, reply.Params.Text)
		case scheme == "file" && !strings.Contains(reply.Params.Request.URL, ".html"), strings.HasPrefix(scheme, "http"):
			b.events = append(b.events, reply.Params.Request.URL)
		case reply.ID == b.id && reply.Error != "":
			b.t.Fatalf("%s: %s: %s", method, reply.Error, reply.Message)
		case reply.ID == b.id:
			return reply.Result
		}
	}
	b.t.Fatalf("%s: %v", method, err)
	return nil
}

func (b *tab) resize(width, height int) {
	b.t.Helper()
	b.call("browsingContext.setViewport",
		params{"context": b.context, "viewport": params{"width": width, "height": height}})
}

func (b *tab) load(path string) {
	b.t.Helper()
	b.call("browsingContext.navigate", params{"context": b.context, "url": "file://" + path, "wait": "complete"})
}

// eval returns the value of an expression or a block, once the page has drawn what was asked of it.
func (b *tab) eval(expression string) (value any) {
	b.t.Helper()
	reply := b.call("script.evaluate", params{"target": params{"context": b.context}, "awaitPromise": true,
		"expression": "new Promise((done) => requestAnimationFrame(() => setTimeout(done))).then(() => " + expression +
			").then((value) => JSON.stringify(value ?? null))"})
	result, _ := reply["result"].(map[string]any)
	if err := json.Unmarshal([]byte(fmt.Sprint(result["value"])), &value); err != nil {
		b.t.Fatalf("%s: %v", expression, reply["exceptionDetails"])
	}
	return value
}

// await waits until an expression is true.
func (b *tab) await(expression string) {
	b.t.Helper()
	harness.Eventually(b.t, expression, func() bool { return b.eval(expression) == true })
}

// spot is a place in the window.
type spot struct{ x, y int }

func (b *tab) spotOf(expression string) spot {
	b.t.Helper()
	place := b.eval(expression).([]any)
	return spot{int(place[0].(float64) + 0.5), int(place[1].(float64) + 0.5)}
}

// act performs the actions of some devices side by side.
func (b *tab) act(devices ...params) {
	b.t.Helper()
	b.call("input.performActions", params{"context": b.context, "actions": devices})
}

func pointer(kind, id string, actions ...params) params {
	return params{"type": "pointer", "id": id, "parameters": params{"pointerType": kind}, "actions": actions}
}

func moveTo(s spot) params { return params{"type": "pointerMove", "x": s.x, "y": s.y} }

// stroke presses a mouse or a finger at the first spot, and lets go at the last.
func stroke(kind, id string, spots ...spot) params {
	actions := []params{moveTo(spots[0]), {"type": "pointerDown", "button": 0}}
	for _, s := range spots[1:] {
		actions = append(actions, moveTo(s))
	}
	return pointer(kind, id, append(actions, params{"type": "pointerUp", "button": 0})...)
}

// The keys that WebDriver has codes for.
const (
	tabKey     = "\ue004"
	enterKey   = "\ue007"
	controlKey = "\ue009"
	endKey     = "\ue010"
	rightKey   = "\ue014"
	downKey    = "\ue015"
)

func (b *tab) key(kind, key string) {
	b.t.Helper()
	b.act(params{"type": "key", "id": "keys", "actions": []params{{"type": kind, "value": key}}})
}

func (b *tab) press(keys string) {
	b.t.Helper()
	var actions []params
	for _, key := range strings.Split(keys, "") {
		actions = append(actions, params{"type": "keyDown", "value": key}, params{"type": "keyUp", "value": key})
	}
	b.act(params{"type": "key", "id": "keys", "actions": actions})
}

func (b *tab) withControl(do func()) {
	b.key("keyDown", controlKey)
	do()
	b.key("keyUp", controlKey)
}

func (b *tab) wheel(at spot, pixels int) {
	b.t.Helper()
	b.act(params{"type": "wheel", "id": "wheel",
		"actions": []params{{"type": "scroll", "x": at.x, "y": at.y, "deltaX": 0, "deltaY": pixels}}})
}

// click scrolls to the first element of a selector, and presses the mouse on it.
func (b *tab) click(selector string) {
	b.t.Helper()
	b.act(stroke("mouse", "mouse", b.spotOf(fmt.Sprintf(`{
		const element = document.querySelector(%q);
		element.scrollIntoView({block: "center"});
		const box = element.getClientRects()[0];
		return [box.left + 4, box.top + box.height / 2];
	}`, selector))))
}

// picture keeps what the window shows, or all of the page, if the test was asked to.
func (b *tab) picture(name, origin string) {
	b.t.Helper()
	if *keep != "" {
		b.eval("0")
		b.save(filepath.Join(*keep, b.name+"-"+name+".png"),
			b.call("browsingContext.captureScreenshot", params{"context": b.context, "origin": origin}))
	}
}

func (b *tab) save(path string, reply params) {
	b.t.Helper()
	data, err := base64.StdEncoding.DecodeString(fmt.Sprint(reply["data"]))
	if err == nil {
		err = os.WriteFile(path, data, 0o644)
	}
	if err != nil {
		b.t.Error(err)
	}
}
