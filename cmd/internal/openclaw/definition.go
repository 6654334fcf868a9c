package openclaw

import (
	"html"
	"path/filepath"
	"slices"
	"strings"

	"github.com/clawtriage/clawtriage/cmd/internal/sys/lazyregexp"
)

// ServiceDirs lists the folders that may hold a service's files.
func (in *Installation) ServiceDirs() []string {
	return append(in.ConfigDirs(),
		filepath.Join(in.Home, ".config", "systemd", "user"), filepath.Join(in.Home, "Library", "LaunchAgents"))
}

// Companions lists the files beside the definition that the service needs: its
// drop-ins, environment files and wrapper, and the link that starts it at login.
func (s *Service) Companions() (paths []string) {
	candidates := slices.Concat(s.files, []string{s.EnableLink()})
	if s.Manager == Launchd {
		candidates = append(candidates, slices.DeleteFunc(slices.Clone(s.Args), func(arg string) bool {
			return filepath.Ext(arg) != ".sh"
		})...)
	}
	for _, path := range candidates {
		if filepath.IsAbs(path) && present(path) && !slices.Contains(paths, path) {
			paths = append(paths, path)
		}
	}
	return paths
}

// Needs reports whether the definition names a file.
func (s *Service) Needs(path string) bool {
	return slices.Contains(s.files, path) || slices.Contains(s.Args, path)
}

// EnableLink is the symlink by which systemd starts the service at login. It is "" under other managers.
func (s *Service) EnableLink() string {
	if s.Manager != Systemd {
		return ""
	}
	return filepath.Join(filepath.Dir(s.Path), "default.target.wants", s.Name)
}

// Gone lists the Node and the script that the service runs, if they no longer exist.
func (s *Service) Gone() (node, script string) {
	script, node = s.Runs()
	if exists(node) {
		node = ""
	}
	if exists(script) {
		script = ""
	}
	return node, script
}

// The parts of a definition that hold its command line, which is the second of three groups, and its variables.
var (
	commandBlocks = map[ServiceManager]*lazyregexp.Regexp{
		Systemd:       lazyregexp.MustCompile(`(?m)^([ \t]*ExecStart[ \t]*=)((?:.*\\\r?\n)*.*)()`),
		TaskScheduler: lazyregexp.MustCompile(`()(.+)()`),
		Launchd:       lazyregexp.MustCompile(`(<string>)([^<]*)(</string>)`),
	}
	variableBlocks = map[ServiceManager]*lazyregexp.Regexp{
		Systemd:       lazyregexp.MustCompile(`(?m)^[ \t]*Environment(?:File)?[ \t]*=(?:.*\\\r?\n)*.*\n`),
		TaskScheduler: lazyregexp.MustCompile(`(?m)^set .*\n`),
		Launchd:       lazyregexp.MustCompile(`(?s)<key>EnvironmentVariables</key>\s*<dict>.*?</dict>`),
	}
)

// ReplacePath returns a definition's text with another path in its command line.
func (m ServiceManager) ReplacePath(text, from, to string) string {
	if commandBlocks[m] == nil {
		return text
	}
	return commandBlocks[m].ReplaceAllStringFunc(text, func(block string) string {
		parts := commandBlocks[m].FindStringSubmatch(block)
		return parts[1] + m.replaceWord(parts[2], from, to) + parts[3]
	})
}

func (m ServiceManager) replaceWord(command, from, to string) string {
	if m == Launchd {
		if html.UnescapeString(command) == from {
			return html.EscapeString(to)
		}
		return command
	}
	word, escape := plainWord, strings.NewReplacer("%", "%%")
	if m == Systemd {
		word, escape = escapedWord, strings.NewReplacer("%", "%%", `\`, `\\`, `"`, `\"`)
	}
	replacement := escape.Replace(to)
	if strings.ContainsAny(replacement, " \t\"'&()^") {
		replacement = `"` + replacement + `"`
	}
	return word.ReplaceAllStringFunc(command, func(arg string) string {
		if words(strings.ReplaceAll(arg, "%%", "%"), m == Systemd)[0] == from {
			return replacement
		}
		return arg
	})
}

var variablesFollow = map[ServiceManager]string{Systemd: "[Service]\n", TaskScheduler: "\n", Launchd: "<dict>"}

// KeepVariables returns the older definition with the variables of the newer one, if that has any.
func (m ServiceManager) KeepVariables(older, newer string) string {
	if variableBlocks[m] == nil {
		return older
	}
	variables := strings.Join(variableBlocks[m].FindAllString(newer+"\n", -1), "")
	if variables == "" {
		return older
	}
	if m != Launchd && !strings.HasSuffix(older, "\n") {
		older += "\n"
	}
	placed := false
	merged := variableBlocks[m].ReplaceAllStringFunc(older, func(string) string {
		if placed {
			return ""
		}
		placed = true
		return variables
	})
	if !placed {
		return strings.Replace(older, variablesFollow[m], variablesFollow[m]+variables, 1)
	}
	return merged
}
