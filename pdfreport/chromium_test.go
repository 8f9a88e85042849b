package pdfreport_test

import (
	"bufio"
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"syscall"
	"testing"

	"linktest/tests/harness"
)

type params map[string]any

// tab is a page in headless Chromium, driven by the DevTools protocol over a pipe.
type tab struct {
	t        *testing.T
	commands *os.File
	replies  *bufio.Reader
	session  string
	id       int
	events   []string // errors, and requests for anything but data
}

func newTab(t *testing.T) *tab {
	t.Helper()
	harness.Need(t, "chromium")
	// Chromium's helpers may still write to the profile while it is removed, which t.TempDir takes for a failure.
	profile, err := os.MkdirTemp("", "chromium") //nolint:usetesting // see above
	if err != nil {
		t.Fatal(err)
	}
	argv := []string{
		"chromium", "--headless", "--disable-gpu", "--disable-quic", "--no-first-run",
		"--disable-background-networking",
		"--disable-component-update", "--disable-sync", "--host-resolver-rules=MAP * ~NOTFOUND",
		"--window-size=1100,1100", "--remote-debugging-pipe", "--user-data-dir=" + profile,
	}
	if os.Geteuid() == 0 {
		argv = append(argv, "--no-sandbox")
	}
	pipe := func() (r, w *os.File) {
		if r, w, err = os.Pipe(); err != nil {
			t.Fatal(err)
		}
		return r, w
	}
	theirCommands, commands := pipe()
	replies, theirReplies := pipe()
	cmd := harness.Command(t, profile, argv...)
	cmd.ExtraFiles = []*os.File{theirCommands, theirReplies}
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	theirCommands.Close()
	theirReplies.Close()
	t.Cleanup(func() {
		_ = syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL)
		_ = cmd.Wait()
		commands.Close()
		replies.Close()
		os.RemoveAll(profile)
	})
	b := &tab{t: t, commands: commands, replies: bufio.NewReader(replies)}
	target := b.call("Target.createTarget", params{"url": "about:blank"})["targetId"]
	b.session, _ = b.call("Target.attachToTarget", params{"targetId": target, "flatten": true})["sessionId"].(string)
	b.call("Runtime.enable", nil)
	b.call("Log.enable", nil)
	b.call("Network.enable", nil)
	return b
}

func (b *tab) call(method string, arguments params) params {
	b.t.Helper()
	b.id++
	message := params{"id": b.id, "method": method}
	if arguments != nil {
		message["params"] = arguments
	}
	if b.session != "" {
		message["sessionId"] = b.session
	}
	line, err := json.Marshal(message)
	if err == nil {
		_, err = b.commands.Write(append(line, 0))
	}
	for err == nil {
		var reply struct {
			ID            int
			Method        string
			Result, Error params
			Params        struct {
				Request struct{ URL string }
				Entry   struct{ Level string }
			}
		}
		if line, err = b.replies.ReadBytes(0); err != nil {
			break
		}
		err = json.Unmarshal(line[:len(line)-1], &reply)
		switch url := reply.Params.Request.URL; {
		case reply.Method == "Runtime.exceptionThrown" || reply.Params.Entry.Level == "error":
			b.events = append(b.events, string(line))
		case url != "" && !strings.HasPrefix(url, "data:") && !strings.HasPrefix(url, "blob:"):
			b.events = append(b.events, url)
		case reply.ID == b.id && reply.Error != nil:
			b.t.Fatalf("%s: %v", method, reply.Error)
		case reply.ID == b.id:
			return reply.Result
		}
	}
	b.t.Fatalf("%s: %v", method, err)
	return nil
}

// eval returns the value of an expression, once the page has drawn what was asked of it.
func (b *tab) eval(expression string) any {
	b.t.Helper()
	reply := b.call("Runtime.evaluate", params{"awaitPromise": true, "returnByValue": true,
		"expression": "new Promise((done) => requestAnimationFrame(() => setTimeout(done))).then(() => " + expression +
			")"})
	if failure := reply["exceptionDetails"]; failure != nil {
		b.t.Fatalf("%s: %v", expression, failure)
	}
	result, _ := reply["result"].(map[string]any)
	return result["value"]
}

func (b *tab) mouse(kind string, x, y float64, more params) {
	b.t.Helper()
	event := params{"type": kind, "x": x, "y": y}
	for name, value := range more {
		event[name] = value
	}
	b.call("Input.dispatchMouseEvent", event)
}

// touch puts fingers down, moves them or lifts them. Each is an X and a Y.
func (b *tab) touch(kind string, fingers ...[2]float64) {
	b.t.Helper()
	points := []params{}
	for id, finger := range fingers {
		points = append(points, params{"id": id, "x": finger[0], "y": finger[1]})
	}
	b.call("Input.dispatchTouchEvent", params{"type": kind, "touchPoints": points})
}

// click scrolls to the first element of a selector, and presses the mouse on it.
func (b *tab) click(selector string) {
	b.t.Helper()
	place := b.eval(fmt.Sprintf(`{
		const element = document.querySelector(%q);
		element.scrollIntoView({block: "center"});
		const box = element.getClientRects()[0];
		return [box.left + 4, box.top + box.height / 2];
	}`, selector)).([]any)
	for _, kind := range []string{"mousePressed", "mouseReleased"} {
		b.mouse(kind, place[0].(float64), place[1].(float64), params{"button": "left", "clickCount": 1})
	}
}

// await waits until an expression is true.
func (b *tab) await(expression string) {
	b.t.Helper()
	harness.Eventually(b.t, expression, func() bool { return b.eval(expression) == true })
}

func (b *tab) press(key string) {
	b.t.Helper()
	b.call("Input.dispatchKeyEvent", params{"type": "keyDown", "key": key})
	b.call("Input.dispatchKeyEvent", params{"type": "keyUp", "key": key})
}
