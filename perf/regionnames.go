package perf

// RegionNames returns the regions that the rules define in a scenario, in the rules' order.
func (r *Rules) RegionNames(scenario string) []string {
	var names []string
	for _, region := range r.forScenario(scenario).Regions {
		names = append(names, region.Name)
	}
	return names
}
