// Package modeltest is a scripted model server for tests. It speaks Anthropic
// Messages, OpenAI Responses and OpenAI chat completions, streamed or not,
// well enough to drive the real coding agents, and Ollama's and Gemini's APIs unstreamed.
package modeltest

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"
)

// The token usage that every answer reports.
const (
	InputTokens  = 1000
	OutputTokens = 50
)

// A Step is the answer to one request. Text may accompany Shell or Tool; each
// other field stands alone.
type Step struct {
	Text   string          // say this
	Shell  string          // run this command with the shell tool that the request offers
	Tool   string          // call this tool, offered or not
	Input  json.RawMessage // Tool's arguments; {} when nil
	Empty  bool            // end the turn without a word
	Status int             // fail with this HTTP status
	Wait   string          // with Status: the header Retry-After
	Body   string          // answer with this JSON, and status 200
	Hang   bool            // send nothing until the client leaves or the test ends
}

// An API is one of the wire formats, named by the end of its path.
type API string

// The APIs that a Server speaks.
const (
	Messages  API = "/messages"
	Responses API = "/responses"
	Chat      API = "/chat/completions"
	Ollama    API = "/api/chat"
	Gemini    API = ":generateContent"
)

// A Request is one call to the model, as received.
type Request struct {
	API    API
	Model  string
	Stream bool
	Tools  []string // the names of the tools offered
	Header http.Header
	Body   []byte
}

// A Server answers each request that offers tools with the script's next step,
// and repeats the last one. Agents also ask for titles and the like, offering
// no tools; those requests take no step.
type Server struct {
	// URL is the base for Anthropic clients. OpenAI clients take URL + "/v1".
	URL string

	t testing.TB

	mu       sync.Mutex // guards the fields below
	steps    []Step
	toolless Step
	requests []Request
}

// Start serves steps on loopback until the test ends.
func Start(t testing.TB, steps ...Step) *Server {
	s := &Server{t: t, steps: steps, toolless: Step{Text: "Untitled"}}
	server := httptest.NewServer(http.HandlerFunc(s.serve))
	t.Cleanup(server.Close)
	s.URL = server.URL
	return s
}

// Script replaces the steps that are left.
func (s *Server) Script(steps ...Step) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.steps = steps
}

// Toolless sets the answer to every request that offers no tools.
func (s *Server) Toolless(step Step) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.toolless = step
}

// Requests returns the calls so far, oldest first, those without tools too.
func (s *Server) Requests() []Request {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.requests)
}

// take records req and returns its step and its serial number.
func (s *Server) take(req Request) (step Step, serial int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.requests = append(s.requests, req)
	switch {
	case len(req.Tools) == 0:
		step = s.toolless
	case len(s.steps) == 0:
		s.t.Errorf("modeltest: a request to %s came, but the script is empty", req.API)
		step = Step{Status: http.StatusBadRequest}
	default:
		step = s.steps[0]
		if len(s.steps) > 1 {
			s.steps = s.steps[1:]
		}
	}
	return step, len(s.requests)
}

// A reply is a step made ready for one request, in no API's terms yet.
type reply struct {
	serial  int // makes ids unique
	model   string
	text    string
	call    *call
	thought string // the signature of the thinking block that comes before a call
	reasons bool   // a call comes after a reasoning item
}

func (r reply) id(prefix string) string { return fmt.Sprintf("%s_%06d", prefix, r.serial) }

// A dialect writes replies in one API's format.
type dialect struct {
	whole  func(reply) object
	stream func(events, reply)
	// check refuses what the real API would.
	check func(raw []byte) error
}

var dialects = map[API]dialect{
	Messages:  {wholeMessage, streamMessage, checkMessages},
	Responses: {wholeResponse, streamResponse, checkResponses},
	Chat:      {wholeChat, streamChat, checkChat},
	Ollama:    {whole: wholeOllama, check: checkOllama},
	Gemini:    {whole: wholeGemini, check: checkGemini},
}

func (s *Server) serve(w http.ResponseWriter, r *http.Request) {
	if strings.HasSuffix(r.URL.Path, "/messages/count_tokens") {
		writeJSON(w, http.StatusOK, object{"input_tokens": InputTokens})
		return
	}
	for api := range dialects {
		if r.Method == http.MethodPost && strings.HasSuffix(r.URL.Path, string(api)) {
			s.answer(w, r, api)
			return
		}
	}
	writeError(w, http.StatusNotFound)
}

func (s *Server) answer(w http.ResponseWriter, r *http.Request, api API) {
	raw, err := io.ReadAll(r.Body)
	if err != nil {
		return // the client left
	}
	body, err := parseBody(raw)
	if err == nil {
		err = dialects[api].check(raw)
	}
	if err != nil {
		s.refuse(w, fmt.Errorf("reading a request to %s: %w", api, err))
		return
	}
	step, serial := s.take(Request{
		API: api, Model: body.Model, Stream: body.Stream,
		Tools: names(body.Tools), Header: r.Header.Clone(), Body: raw,
	})
	switch {
	case step.Hang:
		select {
		case <-r.Context().Done():
		case <-s.t.Context().Done():
		}
		return
	case step.Body != "":
		fmt.Fprint(w, step.Body)
		return
	case step.Status != 0:
		if step.Wait != "" {
			w.Header().Set("Retry-After", step.Wait)
		}
		writeError(w, step.Status)
		return
	}
	out := reply{serial: serial, model: body.Model}
	out.reasons = slices.Contains(body.Include, "reasoning.encrypted_content") && !body.Stream
	if api == Messages && !body.Stream {
		out.thought = bindThinking(raw, -1)
	}
	if !step.Empty {
		out.text = step.Text
		if out.call, err = callFor(step, body.Tools); err != nil {
			s.refuse(w, err)
			return
		}
	}
	if !body.Stream {
		writeJSON(w, http.StatusOK, dialects[api].whole(out))
		return
	}
	w.Header().Set("Content-Type", "text/event-stream")
	dialects[api].stream(events{w}, out)
}

// refuse fails the test, and answers with a status that no client retries.
func (s *Server) refuse(w http.ResponseWriter, err error) {
	s.t.Errorf("modeltest: %v", err)
	writeError(w, http.StatusBadRequest)
}
