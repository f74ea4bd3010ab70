package wire_test

import (
	"bytes"
	"fmt"
	"runtime"
	"strings"
	"testing"

	"github.com/tacho-telemetry/tacho"
	"github.com/tacho-telemetry/tacho/internal/wire"
)

// children lists n children, each of which belongs to the one before if chained.
func children(n int, chained bool, members string) string {
	list := make([]string, n)
	for i := range list {
		parent := ""
		if chained && i > 0 {
			parent = fmt.Sprint("c", i-1)
		}
		list[i] = fmt.Sprintf(`{"id":"c%d","parent":%q%s}`, i, parent, members)
	}
	return `"children":[` + strings.Join(list, ",") + "]"
}

func TestAMalformedSceneNamesTheField(t *testing.T) {
	const fork = `"session":{"fork":{"id":"old","t_us":10}},`
	for members, want := range map[string]string{
		children(16, true, ""):    "",
		children(1000, false, ""): "",
		children(17, true, ""):    "children[16].parent: the tree is deeper than the limit of 16",
		children(1001, false, ""): "children: is over the limit of 1000",

		`"children":[{"id":"x","parent":"a1"},{"id":"y","parent":"z"},{"id":"z"}]`: "",
		`"seq":1,"children":[{"id":"x","parent":"earlier"}]`:                       "",
		`"children":[{"id":"x","parent":"nobody"}]`:                                "children[0].parent: there is no road user nobody",
		`"children":[{"id":"x","parent":"x"}]`:                                     "children[0].parent: x is its own ancestor",
		`"seq":1,"children":[{"id":"x","parent":"y"},{"id":"y","parent":"x"}]`:     "children[0].parent: x is its own ancestor",
		`"children":[{"id":"x"},{"id":"x"}]`:                                       `children[1].id: "x" is not unique`,
		`"children":[{"id":"a1"}]`:                                                 `children[0].id: "a1" is not unique`,
		`"children":[{}]`:                                                          "children[0].id: ",
		`"children":[{"id":"x","children":[]}]`:                                    "children[0].children: cannot be nested",
		`"children":[{"id":"x","t_us":[5,4]}]`:                                     "children[0].t_us[1]: time goes back",
		`"children":[{"id":"x","metadata":"` + strings.Repeat("x", 65536) + `"}]`:  "children[0].metadata: is over the limit of 64 KiB",

		fork + `"t_us":[10],"children":[{"id":"x","parent":"inherited"}]`: "",
		fork + `"t_us":[9]`: "t_us: a fork's samples and events go on from",
		fork + `"events":[{"t_us":9,"channel":"gear","value":1}]`:                   "t_us: a fork's samples and events go on from",
		fork + `"children":[{"id":"x","t_us":[9]}]`:                                 "children[0].t_us: a fork's samples and events go on from",
		`"session":{"fork":{"id":"a1","t_us":1}}`:                                   "session.fork.id: a session cannot continue itself",
		`"session":{"fork":{"id":"old"}}`:                                           "session.fork.t_us: is missing",
		`"session":{"fork":{"id":"old","t_us":-1}}`:                                 "session.fork.t_us: ",
		`"session":{"attachments":[{"name":"x"}]}`:                                  "session.attachments[0].uri: is missing",
		`"session":{"attachments":[{"name":"../x","uri":"u"}]}`:                     "session.attachments[0].name: ",
		`"session":{"attachments":[{"name":"x","uri":"u","sha256":"AB"}]}`:          "session.attachments[0].sha256: ",
		`"session":{"attachments":[{"name":"x","uri":"u"},{"name":"x","uri":"u"}]}`: `session.attachments[1].name: "x" appears twice`,
	} {
		m := wire.Message{Body: []byte(batchWith(members))}
		if _, err := m.Decode(); (err == nil) != (want == "") || err != nil && !strings.HasPrefix(err.Error(), want) {
			t.Errorf("%.80s: got %v, want %q", members, err, want)
		}
		if b, err := m.DecodeWithoutScene(); err != nil || b.Children != nil || b.Session.Fork != nil || b.Session.Attachments != nil {
			t.Errorf("%.80s without the scene: %v", members, err)
		}
	}
}

// Each child here is within its own limits, and each message within 32 MiB.
func TestManyChildrenShareTheLimitsOfABatch(t *testing.T) {
	flood := func(child []byte) wire.Message {
		one := append([]byte{0x5a, byte(len(child)) | 0x80, byte(len(child)>>7) | 0x80, byte(len(child) >> 14)}, child...)
		return wire.Message{Body: append([]byte{0x08, 1}, bytes.Repeat(one, min(tacho.MaxRoadUsers, 30<<20/len(one)))...), Protobuf: true}
	}
	for name, c := range map[string]struct {
		wire.Message
		mib uint64
	}{
		"events":      {flood(bytes.Repeat([]byte{0x42, 0}, 15_000)), 30},
		"marks":       {flood(bytes.Repeat([]byte{0x4a, 0}, tacho.MaxBatchEvents)), 60},
		"times":       {flood(bytes.Repeat([]byte{0x30, 0}, tacho.MaxBatchSamples)), 160},
		"metadata":    {flood(append([]byte{0x22, 0x84, 0x80, 0x04, 0x1a, 0x80, 0x80, 0x04}, make([]byte, 64<<10)...)), 5},
		"JSON values": {wire.Message{Body: []byte(batchWith(children(600, false, `,"channels":[{"values":`+repeat("0", 10_000)+`}]`)))}, 160},
	} {
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		_, err := c.Decode()
		runtime.ReadMemStats(&after)
		spent := (after.TotalAlloc - before.TotalAlloc) >> 20
		if t.Logf("%s: %d MiB", name, spent); err == nil || !strings.Contains(err.Error(), "limit") || spent > c.mib {
			t.Errorf("%s: %v, after allocating %d MiB", name, err, spent)
		}
	}
}
