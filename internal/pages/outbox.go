package pages

import "github.com/tacho-telemetry/tacho/internal/api"

// outboxRoutes are the pages for results on their way out.
func (s *server) outboxRoutes() []api.Route { return nil }
