package pages

import "github.com/tacho-telemetry/tacho/internal/api"

// rulesRoutes are the pages for the rules.
func (s *server) rulesRoutes() []api.Route { return nil }
