package modeltest

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
)

// An object is JSON on its way out.
type object map[string]any

// encode is for values that this package built. Only a Step.Input that is not
// JSON could fail, and callFor refuses that.
func encode(v any) string {
	data, err := json.Marshal(v)
	if err != nil {
		panic(err)
	}
	return string(data)
}

func writeJSON(w http.ResponseWriter, status int, body object) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	fmt.Fprint(w, encode(body))
}

var errorTypes = map[int]string{
	http.StatusBadRequest:      "invalid_request_error",
	http.StatusUnauthorized:    "authentication_error",
	http.StatusForbidden:       "permission_error",
	http.StatusNotFound:        "not_found_error",
	http.StatusTooManyRequests: "rate_limit_error",
	529:                        "overloaded_error",
}

// writeError writes one body that the clients of all the APIs understand.
func writeError(w http.ResponseWriter, status int) {
	kind := cmp.Or(errorTypes[status], "api_error")
	writeJSON(w, status, object{"type": "error", "error": object{
		"type": kind, "code": kind, "message": fmt.Sprintf("scripted failure %d", status),
	}})
}

// events writes server-sent events.
type events struct{ w io.Writer }

// named writes an event whose name is repeated as its body's type.
func (e events) named(name string, body object) {
	body["type"] = name
	fmt.Fprintf(e.w, "event: %s\n", name)
	e.data(encode(body))
}

func (e events) data(text string) { fmt.Fprintf(e.w, "data: %s\n\n", text) }
