package sampler_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/tacho-telemetry/tacho"
	"github.com/tacho-telemetry/tacho/internal/testkit"
	"github.com/tacho-telemetry/tacho/sampler"
)

func TestASceneAndItsForkComeBackWithTheirTrees(t *testing.T) {
	b, in := service(t)
	send := func(c sampler.Config, from, to int, walker string) {
		s := begin(t, c)
		trailer := addChild(t, addChild(t, s, "lorry", map[string]int{"axles": 3}), "trailer", nil)
		var sample sampler.Sample
		for i := from; i < to; i++ {
			testkit.Check(t, errors.Join(s.Record(tick(&sample, i)), trailer.Record(tick(&sample, i))))
		}
		testkit.Check(t, errors.Join(addChild(t, s, walker, nil).Record(tick(&sample, to-1)), trailer.Mark("unhitched", "")))
		saved(t, s, to-from)
	}
	send(config(t, b.URL, "first"), 0, 7000, "dog")
	c := config(t, b.URL, "again")
	c.Session.Fork = &tacho.Fork{ID: "first", T: 40 * tacho.Second}
	send(c, 4000, 5000, "cat")

	for id, want := range map[string]string{
		"first": `7000: /dog The dog  1 69.99-69.99 2 1 []; /lorry The lorry {"axles":3} 0 0-0 0 0 []; lorry/trailer The trailer  7000 0-69.99 2 7 [{69990000 unhitched }]; `,
		"again": `5000: /cat The cat  1 49.99-49.99 2 1 []; /lorry The lorry {"axles":3} 0 0-0 0 0 []; lorry/trailer The trailer  5000 0-49.99 2 5 [{49990000 unhitched }]; `,
	} {
		r := in.Result(t, id)
		got := fmt.Sprint(r.Session.Samples, ": ")
		for i, c := range r.Session.Children {
			metadata := strings.Join(strings.Fields(string(c.Metadata)), "")
			got += fmt.Sprintf("%s/%s %s %s %d %v-%v %d %d %v; ", c.Parent, c.ID, c.Name, metadata, c.Samples, c.Start, c.End, len(r.Children[i].Curves), len(r.Children[i].Events), r.Children[i].Marks)
		}
		if got != want {
			t.Errorf("%s:\ngot  %s\nwant %s", id, got, want)
		}
	}
}
