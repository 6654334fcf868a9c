package pasted

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/clawtriage/clawtriage/cmd/internal/openclaw"
	"github.com/clawtriage/clawtriage/redact"
)

type object = map[string]any

// addJSON takes a record, a line of a log or any other document. It reports whether text was JSON.
func (u *unwrapper) addJSON(text string) bool {
	var value any
	if json.Unmarshal([]byte(text), &value) != nil {
		return false
	}
	fields, _ := value.(object)
	if line, ok := logLine(fields); ok {
		u.out.WriteString(redact.Plain(line) + "\n")
		return true
	}
	if f, ok := record(text, fields); ok {
		// A whole record is read by its own rules alone, so that it has the same cause here as in an incident.
		u.record = &f
		if f.Result.Status != "" || fields["kind"] != nil {
			return true
		}
	}
	// Only the document's structure shows that a nested value stands under a secret key.
	safe, err := u.redactor.JSON([]byte(text))
	value = nil
	if err != nil || json.Unmarshal(safe, &value) != nil {
		return false
	}
	u.flatten("", value)
	return true
}

// record reads a failure artifact, the failure in our own zip, or the bare result that `update --json` prints.
func record(text string, fields object) (openclaw.Failure, bool) {
	_, hasStatus := fields["status"].(string)
	if hasStatus && fields["result"] == nil && (fields["mode"] != nil || fields["steps"] != nil) {
		if f, err := openclaw.ParseFailure([]byte(`{"result":` + text + `}`)); err == nil && !hasLedgerSteps(fields) {
			f.Error, _ = fields["error"].(string)
			return f, true
		}
	}
	f, err := openclaw.ParseFailure([]byte(text))
	if kind, _ := fields["kind"].(string); kind == string(openclaw.CrashLoop) || kind == string(openclaw.Outage) {
		f.Kind = openclaw.FailureKind(kind)
		return f, err == nil || len(f.Result.Steps) > 0
	}
	return f, err == nil
}

// hasLedgerSteps reports steps in the shape of the update history, which a Result cannot hold.
func hasLedgerSteps(fields object) bool {
	steps, _ := fields["steps"].([]any)
	return slices.ContainsFunc(steps, func(step any) bool {
		fields, _ := step.(object)
		return fields["step"] != nil
	})
}

// logLine words a line of OpenClaw's log, of `openclaw logs --json`, of the journal or of Docker as a terminal would show it.
func logLine(fields object) (string, bool) {
	str := func(fields object, key string) string {
		s, _ := fields[key].(string)
		return s
	}
	meta, _ := fields["_meta"].(object)
	level := strings.ToLower(cmp.Or(str(meta, "logLevelName"), str(fields, "level")))
	message := cmp.Or(str(fields, "message"), str(fields, "msg"), str(fields, "MESSAGE"), str(fields, "log"))
	if meta == nil && (message == "" || (level == "" && fields["MESSAGE"] == nil && fields["stream"] == nil)) {
		return "", false
	}

	// The logger's arguments are numbered. The first may name the subsystem, and an object may hold the error.
	subsystem, parts := str(fields, "subsystem"), []string{message}
	details := []object{fields}
	for i := 0; fields[strconv.Itoa(i)] != nil; i++ {
		switch arg := fields[strconv.Itoa(i)].(type) {
		case object:
			details = append(details, arg)
		case string:
			var logger struct{ Subsystem, Module string }
			if strings.HasPrefix(arg, "{") && json.Unmarshal([]byte(arg), &logger) == nil {
				subsystem = cmp.Or(logger.Subsystem, logger.Module, subsystem)
			} else if !strings.Contains(message, arg) {
				parts = append(parts, arg)
			}
		}
	}
	for _, detail := range details {
		for _, key := range []string{"error", "err", "reason"} {
			inner, _ := detail[key].(object)
			if text := cmp.Or(str(detail, key), str(inner, "stack"), str(inner, "message")); !strings.Contains(message, text) {
				parts = append(parts, text)
			}
		}
	}

	message = strings.TrimSpace(strings.Join(parts, " "))
	if subsystem != "" {
		message = "[" + subsystem + "] " + message
	}
	when, _ := time.Parse(time.RFC3339, cmp.Or(str(fields, "time"), str(meta, "date")))
	if level == "" {
		return message, true
	}
	return when.UTC().Format(time.TimeOnly) + " " + level + " " + strings.ReplaceAll(message, "\n", "\n  "), true
}

// Keys whose values are advice, a command or a description, and never an account of what failed.
var adviceKeys = []string{"fixHint", "hint", "hints", "next", "guidance", "nextAction", "summary", "command", "advisory"}

// flatten writes each text of a document as "key: text". It leaves out what the document marks as no fault.
func (u *unwrapper) flatten(key string, value any) {
	switch value := value.(type) {
	case object:
		if line, ok := logLine(value); ok {
			u.out.WriteString(redact.Plain(line) + "\n")
			return
		}
		if isNoFault(value) {
			return
		}
		for _, name := range slices.Sorted(maps.Keys(value)) {
			if !slices.Contains(adviceKeys, name) {
				u.flatten(name, value[name])
			}
		}
	case []any:
		for _, item := range value {
			u.flatten(key, item)
		}
	case string:
		if value != "" {
			fmt.Fprintf(&u.out, "%s\n", redact.Plain(key+": "+strings.ReplaceAll(value, "\n", "\n  ")))
		}
	case bool:
		if !value {
			fmt.Fprintf(&u.out, "%s: false\n", redact.Plain(key))
		}
	}
}

func isNoFault(fields object) bool {
	severity, _ := fields["severity"].(string)
	status, _ := fields["status"].(string)
	isStep := fields["step"] != nil || fields["name"] != nil
	return severity == "warning" || severity == "info" || fields["level"] == "warn" ||
		(isStep && (status == "completed" || status == "pass" || fields["exitCode"] == 0.0))
}
