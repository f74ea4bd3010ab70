package pages

import (
	"encoding/json"

	"github.com/tacho-telemetry/tacho/internal/access"
	"github.com/tacho-telemetry/tacho/internal/api"
	"github.com/tacho-telemetry/tacho/internal/logfile"
)

// importView has the choices that the import on the results page offers.
type importView struct {
	// Quantities is the JSON of what a column can be read as.
	Quantities string
	Profiles   []string
	Encodings  []encodingChoice
	MaxBytes   int64
}

type encodingChoice struct{ Name, Label string }

var encodingChoices = []encodingChoice{
	{"utf-8", "Unicode"},
	{"windows-1252", "Western European"},
	{"macintosh", "Western European, from a Mac"},
	{"windows-1250", "Central European"},
	{"windows-1257", "Baltic"},
	{"windows-1251", "Cyrillic"},
	{"windows-1253", "Greek"},
	{"windows-1254", "Turkish"},
	{"windows-1255", "Hebrew"},
	{"windows-1256", "Arabic"},
	{"windows-874", "Thai"},
	{"windows-1258", "Vietnamese"},
	{"shift_jis", "Japanese"},
	{"euc-kr", "Korean"},
	{"gbk", "Simplified Chinese"},
	{"big5", "Traditional Chinese"},
}

// importViewFor returns nil for a role that may not import files.
func importViewFor(role access.Role) (*importView, error) {
	if !role.May(access.Upload) {
		return nil, nil
	}
	quantities, err := json.Marshal(logfile.Quantities())
	if err != nil {
		return nil, err
	}
	return &importView{
		Quantities: string(quantities),
		Profiles:   logfile.BuiltInNames(),
		Encodings:  encodingChoices,
		MaxBytes:   api.MaxImportBytes,
	}, nil
}
