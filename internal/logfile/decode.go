package logfile

import (
	"bytes"
	"context"
	"io"
)

// Decode returns the text of a small file, with no byte order mark and with \n for every kind
// of line end. It is UTF-8, unless the file is in an encoding that nobody has named.
func Decode(ctx context.Context, data []byte, encodingName string) (string, error) {
	named, err := encodingNamed(encodingName)
	if err != nil {
		return "", err
	}
	file := text{ctx: ctx, file: io.NewSectionReader(bytes.NewReader(data), 0, int64(len(data))), encoding: named}
	decoded, err := io.ReadAll(&newlineReader{r: file.decoded()})
	return string(decoded), err
}
