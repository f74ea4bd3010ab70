package pages

import "github.com/tacho-telemetry/tacho/internal/api"

// peopleRoutes are the pages for people, classes and courses.
func (s *server) peopleRoutes() []api.Route { return nil }
