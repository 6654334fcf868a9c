package config

import (
	"maps"
	"slices"
)

// This file reads the spellings of the automode plugin, from which some users bring their config.

// ourKeys answers the plugin's keys that do not apply.
var ourKeys = map[string]string{
	"telegram":        `use "notify.telegram"`,
	"notifiers":       `use the "notify" section`,
	"stateDir":        "set the variable CLAWTRIAGE_HOME",
	"schedulerTickMs": "leave it out: watch starts a task when it is due, and clawtriage setup installs that",
}

// translateAutomode rewrites the settings that mean the same as ours. "auto" as an agent's name leaves the choice open.
func translateAutomode(settings object) {
	if value, ok := settings["healthProbeEnabled"]; ok {
		if delete(settings, "healthProbeEnabled"); settings["healthProbe"] == nil {
			settings["healthProbe"] = value
		}
	}
	isAuto := func(_ string, name any) bool { return name == "auto" }
	if isAuto("", settings["defaultAgent"]) {
		delete(settings, "defaultAgent")
	}
	if list, _ := settings["fallbackAgents"].([]any); slices.Contains(list, any("auto")) {
		delete(settings, "fallbackAgents")
	}
	if roles, ok := settings["agentRoleMap"].(object); ok {
		maps.DeleteFunc(roles, isAuto)
	}
}
