package pages

import (
	"context"
	"strconv"
	"strings"
)

// This file has the choices that a filter offers, and its conditions in words.

// filterMenus returns every menu of a filter. One that would be of no use has no options.
func (s *server) filterMenus(ctx context.Context, a audience) ([]filterMenu, error) {
	classes := filterMenu{Name: "class", Label: "Class"}
	if !a.scope.IsLimited() {
		for _, class := range a.people.Classes() {
			classes.Options = append(classes.Options, option{Value: class.ID, Label: class.Name})
		}
	}
	menus := []filterMenu{classes}
	for _, menu := range []filterMenu{
		{Name: "driver", Label: "Driver"}, {Name: "scenario", Label: "Scenario"},
		{Name: "rig", Label: "Rig"}, {Name: "tag", Label: "Result or tag"},
	} {
		if menu.Name == "driver" && a.OnlyPerson() != nil {
			continue
		}
		choices, err := s.Catalog.Choices(ctx, menu.Name)
		if err != nil {
			return nil, err
		}
		menu.Options = optionsOf(choices)
		menus = append(menus, menu)
	}
	return menus, nil
}

// conditionLabel puts one value of a filter's parameter into words.
func (a audience) conditionLabel(name, value string) string {
	switch name {
	case "q":
		return "Search: " + value
	case "fault":
		return "With the fault: " + kindName(value)
	case "meta":
		return strings.Replace(value, "=", ": ", 1)
	case "driver":
		value = a.NameDriver(value).Name
	case "person":
		if person, found := a.people.Person(value); found {
			value = person.Name
		}
	case "class":
		if class, found := a.people.Class(value); found {
			value = class.Name
		}
	case "no_driver", "no_scenario", "no_rig":
		if isSet, _ := strconv.ParseBool(value); isSet {
			return "With " + strings.ReplaceAll(name, "_", " ")
		}
	}
	return kindName(name) + ": " + value
}
