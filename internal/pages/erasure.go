package pages

import "github.com/tacho-telemetry/tacho/internal/api"

// erasureRoutes are the pages for a person's erasure.
func (s *server) erasureRoutes() []api.Route { return nil }
