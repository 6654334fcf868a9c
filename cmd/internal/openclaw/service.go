package openclaw

import (
	"cmp"
	"encoding/xml"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/clawtriage/clawtriage/cmd/internal/sys/lazyregexp"
	"github.com/clawtriage/clawtriage/cmd/internal/sys/osutil"
)

// A ServiceManager keeps the Gateway running.
type ServiceManager string

// The service managers that OpenClaw installs itself under.
const (
	Systemd       ServiceManager = "systemd"
	Launchd       ServiceManager = "launchd"
	TaskScheduler ServiceManager = "schtasks"
)

// A Service is the Gateway's service definition.
type Service struct {
	Manager ServiceManager
	Name    string // the unit or label
	Path    string // the file that defines it
	Args    []string
	Env     osutil.Env // with what its environment files hold

	files  []string // its drop-ins and environment files
	stderr string   // the file that takes its errors, if any
}

// Service returns the Gateway's service definition, or nil if it has none.
func (in *Installation) Service() *Service { return in.service() }

// serviceCandidates lists the names that the service may have, the current one first.
func (in *Installation) serviceCandidates() (candidates []Service) {
	switch in.system {
	case "darwin":
		label := cmp.Or(in.Env.Get("OPENCLAW_LAUNCHD_LABEL"), "ai.openclaw."+cmp.Or(in.Profile, "gateway"))
		candidates = []Service{{Manager: Launchd, Name: label, Path: filepath.Join(in.Home, "Library", "LaunchAgents", label+".plist")}}
	case "windows":
		name := "OpenClaw Gateway"
		if in.Profile != "" {
			name += " (" + in.Profile + ")"
		}
		candidates = []Service{{Manager: TaskScheduler, Name: name, Path: filepath.Join(in.StateDir, "gateway.cmd")}}
	default:
		current := cmp.Or(in.Env.Get("OPENCLAW_SYSTEMD_UNIT"), "openclaw-gateway"+suffix(in.Profile))
		for _, name := range []string{current, "clawdbot-gateway" + suffix(in.Profile)} {
			unit := strings.TrimSuffix(name, ".service") + ".service"
			path := filepath.Join(in.Home, ".config", "systemd", "user", unit)
			candidates = append(candidates, Service{Manager: Systemd, Name: unit, Path: path})
		}
	}
	return candidates
}

// lostService is the service that the installation would have, if its definition is gone. Otherwise it is nil.
func (in *Installation) lostService() *Service {
	if s := in.serviceCandidates()[0]; !present(s.Path) && in.servedBy(s) {
		return &s
	}
	return nil
}

func (in *Installation) readService() *Service {
	for _, s := range in.serviceCandidates() {
		text, err := osutil.ReadText(s.Path, maxConfigFile)
		if err != nil {
			continue
		}
		s.parse(string(text), in.Home)
		dropIns, _ := filepath.Glob(filepath.Join(escapeGlob(s.Path)+".d", "*.conf"))
		for _, path := range dropIns {
			if text, err := osutil.ReadText(path, maxConfigFile); err == nil {
				s.parse(string(text), in.Home)
				s.files = append(s.files, path)
			}
		}
		if in.servedBy(s) {
			return &s
		}
	}
	return nil
}

// servedBy tells this installation's service from that of another state directory.
func (in *Installation) servedBy(s Service) bool {
	if state := s.Env.Get("OPENCLAW_STATE_DIR"); state != "" {
		return osutil.Resolve(osutil.Absolute(state, in.Home)) == in.StateDir
	}
	return s.Manager == TaskScheduler ||
		in.StateDir == osutil.Resolve(filepath.Join(in.Home, ".openclaw"+suffix(in.Profile))) ||
		in.StateDir == osutil.Resolve(filepath.Join(in.Home, ".clawdbot"))
}

func (s *Service) parse(text, home string) {
	if s.Manager == Launchd {
		s.parsePlist(text)
		// OpenClaw starts the job through a wrapper that is given a file of variables.
		if i := slices.IndexFunc(s.Args, func(arg string) bool { return filepath.Ext(arg) == ".env" && filepath.IsAbs(arg) }); i >= 0 {
			s.loadEnv(s.Args[i])
		}
		return
	}
	specifiers := strings.NewReplacer("%%", "%", "%h", home)
	for line := range strings.Lines(strings.NewReplacer("\\\n", " ", "\\\r\n", " ").Replace(text)) {
		line = strings.TrimSpace(line)
		key, value, _ := strings.Cut(specifiers.Replace(line), "=")
		key, value = strings.TrimSpace(key), strings.TrimSpace(value)
		switch {
		case s.Manager == TaskScheduler && strings.HasPrefix(line, "set "):
			entry := line[len("set "):]
			if quoted, ok := strings.CutPrefix(entry, `"`); ok {
				entry = strings.TrimSuffix(quoted, `"`)
			}
			s.Env = append(s.Env, strings.ReplaceAll(entry, "%%", "%"))
		case s.Manager == TaskScheduler && strings.Contains(line, " gateway"):
			s.Args = words(line, false)
		case key == "ExecStart":
			s.Args = words(value, true)
		case key == "Environment":
			s.Env = append(s.Env, words(value, true)...)
		case key == "StandardError" && value != "inherit", key == "StandardOutput" && s.stderr == "":
			s.stderr = outputFile(value)
		case key == "EnvironmentFile":
			s.loadEnv(unescape.Replace(strings.TrimPrefix(value, "-")))
		}
	}
}

// loadEnv adds the variables in a file, if it can be read.
func (s *Service) loadEnv(path string) {
	s.files = append(s.files, path)
	text, _ := osutil.ReadText(path, maxConfigFile)
	for name, value := range parseDotenv(string(text)) {
		s.Env = s.Env.With(name, value)
	}
}

// parsePlist reads the program's arguments and variables from an XML property list.
func (s *Service) parsePlist(text string) {
	type element struct {
		XMLName xml.Name
		Text    string   `xml:",chardata"`
		Keys    []string `xml:"key"`
		Strings []string `xml:"string"`
	}
	var plist struct {
		Dict struct {
			Elements []element `xml:",any"`
		} `xml:"dict"`
	}
	if xml.Unmarshal([]byte(text), &plist) != nil {
		return
	}
	key := ""
	for _, e := range plist.Dict.Elements {
		switch {
		case e.XMLName.Local == "key":
			key = e.Text
		case key == "StandardErrorPath" && e.Text != os.DevNull, key == "StandardOutPath" && s.stderr == "":
			s.stderr = e.Text
		case key == "ProgramArguments":
			s.Args = e.Strings
		case key == "EnvironmentVariables" && len(e.Keys) == len(e.Strings):
			for i, name := range e.Keys {
				s.Env = append(s.Env, name+"="+e.Strings[i])
			}
		}
	}
}

var (
	escapedWord = lazyregexp.MustCompile(`(?:"(?:\\.|[^"\\])*"|\\.|[^\s"\\])+`)
	plainWord   = lazyregexp.MustCompile(`(?:"[^"]*"|[^\s"])+`)
	unescape    = strings.NewReplacer(`\\`, `\`, `\"`, `"`, `\ `, ` `, `"`, ``)
)

// words splits a command line on spaces outside double quotes.
func words(line string, backslashEscapes bool) []string {
	pattern, unquote := plainWord, strings.NewReplacer(`"`, ``)
	if backslashEscapes {
		pattern, unquote = escapedWord, unescape
	}
	found := pattern.FindAllString(line, -1)
	for i, word := range found {
		found[i] = unquote.Replace(word)
	}
	return found
}
