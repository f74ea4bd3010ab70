package pages

import "github.com/tacho-telemetry/tacho/internal/api"

// tokenRoutes are the pages for tokens and the links that sign in.
func (s *server) tokenRoutes() []api.Route { return nil }
