package pages

import (
	"bytes"
	"crypto/sha256"
	"embed"
	"fmt"
	"net/http"
	"path"
	"time"

	"github.com/tacho-telemetry/tacho/internal/api"
)

//go:embed templates static
var assets embed.FS

// assetTypes gives the media type for each extension. Package mime is not asked,
// because Windows' registry can give other types, which browsers then refuse.
var assetTypes = map[string]string{
	".js":  "text/javascript",
	".css": "text/css",
	".svg": "image/svg+xml",
}

// serveAsset serves a static file. Embedded files have no modification time, so the ETag is of their content.
func serveAsset(w http.ResponseWriter, r *http.Request) error {
	name := r.PathValue("name")
	data, err := assets.ReadFile("static/" + name)
	if err != nil {
		return api.Problemf(http.StatusNotFound, "there is no file %.80q", name)
	}
	w.Header().Set("Content-Type", assetTypes[path.Ext(name)]+"; charset=utf-8")
	w.Header().Set("ETag", fmt.Sprintf(`"%.8x"`, sha256.Sum256(data)))
	http.ServeContent(w, r, "", time.Time{}, bytes.NewReader(data))
	return nil
}
