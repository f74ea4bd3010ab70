package tacho_test

import (
	"encoding/json"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/tacho-telemetry/tacho/internal/testkit"
)

const module = "github.com/tacho-telemetry/tacho"

type goPackage struct {
	ImportPath string
	Imports    []string
	// Deps has all that the package imports, directly or not.
	Deps []string
}

// folderOf returns the folder of one of this module's packages, with "." for the root.
func folderOf(importPath string) (folder string, ours bool) {
	if importPath == module {
		return ".", true
	}
	return strings.CutPrefix(importPath, module+"/")
}

// listPackages returns the module's packages by folder.
func listPackages(t *testing.T) map[string]goPackage {
	output, err := exec.CommandContext(t.Context(), "go", "list", "-json=ImportPath,Imports,Deps", "./...").Output()
	testkit.Check(t, err)
	packages := map[string]goPackage{}
	decoder := json.NewDecoder(strings.NewReader(string(output)))
	for decoder.More() {
		var p goPackage
		testkit.Check(t, decoder.Decode(&p))
		folder, _ := folderOf(p.ImportPath)
		packages[folder] = p
	}
	return packages
}

// documentedRows returns the row that each folder has in the table of packages.
func documentedRows(t *testing.T) map[string]int {
	page, err := os.ReadFile("docs/architecture.md")
	testkit.Check(t, err)
	_, table, _ := strings.Cut(string(page), "\n## Packages\n")
	table, _, _ = strings.Cut(table, "\n## ")
	rows := map[string]int{}
	for row, line := range strings.Split(table, "\n") {
		cells := strings.Split(line, "|")
		if len(cells) < 3 {
			continue
		}
		for _, match := range regexp.MustCompile("`([^`]+)`").FindAllStringSubmatch(cells[1], -1) {
			rows[match[1]] = row
		}
	}
	return rows
}

func isProduct(folder string) bool {
	forTests := regexp.MustCompile(`^internal/(testkit|compat|tutorial|api/apitest)(/|$)`)
	return !forTests.MatchString(folder) && !strings.HasPrefix(folder, "examples/") && folder != "internal/demo/film"
}

func TestImportsPointDownTheDocumentedTable(t *testing.T) {
	packages := listPackages(t)
	rows := documentedRows(t)
	for folder := range rows {
		if _, exists := packages[folder]; !exists {
			t.Errorf("docs/architecture.md lists %s, which is no package", folder)
		}
	}
	for folder, p := range packages {
		if !isProduct(folder) {
			continue
		}
		if _, listed := rows[folder]; !listed {
			t.Errorf("docs/architecture.md does not list %s", folder)
		}
		for _, imported := range p.Imports {
			if other, ours := folderOf(imported); ours && rows[other] <= rows[folder] {
				t.Errorf("%s imports %s, which is not below it", folder, other)
			}
		}
	}
}

func TestPackagesKeepToTheirJobs(t *testing.T) {
	packages := listPackages(t)

	for _, dependency := range packages["internal/blob"].Deps {
		if folder, ours := folderOf(dependency); ours && folder != "internal/disk" && folder != "internal/keyed" {
			t.Errorf("blob knows of %s", folder)
		}
	}

	withIO := []string{
		"os", "io/fs", "net", "net/http", "syscall", "log", "log/slog",
		module + "/internal/disk", module + "/internal/blob", module + "/internal/store",
	}
	for _, folder := range []string{"internal/derive", "internal/session", "internal/journal", "perf", "curves", "events"} {
		for _, imported := range packages[folder].Imports {
			if slices.Contains(withIO, imported) {
				t.Errorf("%s should do no I/O, and imports %s", folder, imported)
			}
		}
	}

	for _, folder := range []string{"internal/export", "internal/api"} {
		if slices.Contains(packages[folder].Deps, module+"/internal/ingest") {
			t.Errorf("%s needs the ingester", folder)
		}
	}
	if slices.Contains(packages["internal/cli"].Imports, module+"/internal/pages") {
		t.Error("the commands import the pages")
	}
}
