package cli

import (
	"fmt"
	"strings"

	"github.com/alecthomas/kong"

	"github.com/tacho-telemetry/tacho/internal/api"
	"github.com/tacho-telemetry/tacho/internal/expression"
	"github.com/tacho-telemetry/tacho/internal/params"
)

type findCommand struct {
	When  string  `arg:"" name:"condition" help:"Such as \"speed > 20 && brake > 0.5\". Put it in quotes."`
	For   float64 `placeholder:"SECONDS" help:"Only where it holds for at least this long."`
	Study string  `placeholder:"FILE" help:"A study, whose derived channels the condition may name."`
	JSON  bool    `help:"Print JSON."`

	serverFlag
	Data string `setting:"" placeholder:"DIR" help:"Read this data folder or s3://BUCKET/PREFIX, instead of asking a server."`
	storeFlags
	filterFlags
	zoneFlag
}

func (c *findCommand) Run(e *env, line *kong.Context) error {
	if err := expression.CheckSyntax(c.When); err != nil {
		return usageError{err}
	}
	text, err := readStudyText(c.Study)
	if err != nil {
		return err
	}
	request := api.FindRequest{When: c.When, For: c.For, Study: text, Filter: c.filter()}
	if err := params.Check(request); err != nil {
		return usageError{err}
	}

	// The two commands choose between a server and a data folder in the same way.
	same := exportCommand{serverFlag: c.serverFlag, Data: c.Data, storeFlags: c.storeFlags, zoneFlag: c.zoneFlag}
	source, err := same.openExporter(e, line)
	if err != nil {
		return err
	}
	defer source.close()
	found, err := findAll(e, source, request)
	if err != nil {
		return err
	}
	warn(e, found.Warnings)
	if c.JSON {
		return printJSON(e.stdout, found)
	}
	return c.print(e, found.Items)
}

// findAll asks for as many pages as it takes.
func findAll(e *env, source exporter, request api.FindRequest) (api.FoundMoments, error) {
	all := api.FoundMoments{Items: []api.FoundMoment{}, Warnings: []string{}}
	for {
		page, err := findPage(e, source, request)
		if err != nil {
			return api.FoundMoments{}, err
		}
		all.Items = append(all.Items, page.Items...)
		all.Warnings = append(all.Warnings, page.Warnings...)
		if page.NextCursor == nil {
			return all, nil
		}
		request.Cursor = *page.NextCursor
	}
}

func findPage(e *env, source exporter, request api.FindRequest) (api.FoundMoments, error) {
	l, isLocal := source.(*localExporter)
	if !isLocal {
		return call(e, source.(remoteExporter), api.FindMoments, request)
	}
	index, err := l.openCatalog()
	if err != nil {
		return api.FoundMoments{}, err
	}
	return request.Answer(e.ctx, l.archive, index)
}

func (c *findCommand) print(e *env, moments []api.FoundMoment) error {
	if len(moments) == 0 {
		e.note("The condition holds nowhere.")
		return nil
	}
	server := strings.TrimSuffix(c.serverURL(), "/")
	rows := [][]any{{"SESSION", "DRIVER", "T", "END", "REPLAY"}}
	for _, m := range moments {
		rows = append(rows, []any{m.SessionID, m.Driver, m.T, m.End, fmt.Sprint(server, m.Replay)})
	}
	return printTable(e.stdout, rows)
}
