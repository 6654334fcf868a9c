package redact

import "strings"

// A command is a family of programs that take a password after an option which means something else to others.
type command uint8

const (
	noCommand command = iota
	mysql
	sshpass
	login
	mongo
	redis
	ldap
	capitalP
	sshKeygen
	commandCount
)

var commands = [commandCount]struct {
	options  string // those that take a password
	after    string // the subcommand that they follow, if any
	attached bool   // the next word is never the password
	wraps    bool   // the first operand starts another command
}{
	mysql:     {options: "-p", attached: true},
	sshpass:   {options: "-p", wraps: true},
	login:     {options: "-p", after: "login"},
	mongo:     {options: "-p"},
	redis:     {options: "-a"},
	ldap:      {options: "-w"},
	capitalP:  {options: "-P"},
	sshKeygen: {options: "-N -P"},
}

func commandOf(program string) command {
	switch program {
	case "mysql", "mysqldump", "mysqladmin", "mysqlimport", "mysqlcheck", "mysqlshow", "mysqlbinlog", "mysqlsh",
		"mariadb", "mariadb-dump", "mariadb-admin", "7z", "7za", "7zz", "rar", "unrar":
		return mysql
	case "sshpass":
		return sshpass
	case "docker", "podman", "nerdctl", "buildah", "skopeo", "oras", "crane", "helm", "az", "oc", "cf":
		return login
	case "mongo", "mongosh", "mongodump", "mongorestore", "mongoexport", "mongoimport":
		return mongo
	case "redis-cli", "valkey-cli":
		return redis
	case "ldapsearch", "ldapadd", "ldapmodify", "ldapdelete", "ldapwhoami", "ldappasswd":
		return ldap
	case "sqlcmd", "bcp", "mosquitto_pub", "mosquitto_sub", "ipmitool", "zip", "unzip":
		return capitalP
	case "ssh-keygen":
		return sshKeygen
	}
	return noCommand
}

// maxCommand bounds the distance from a program's name to its password.
const maxCommand = 2 << 10

// command hides the passwords among the arguments of a program, if the word from start to end begins its name.
func (sc *scanner) command(start, end int) {
	s := sc.s
	end = skipMax(s, end, word, 8)
	id := commandOf(s[start:end])
	if id == noCommand || start < sc.commandEnd[id] || !isRun(s, start) {
		return
	}
	if hasFoldAt(s, end, ".exe") {
		end += len(".exe")
	}
	c, args := commands[id], arguments{s: s, end: end, listed: true}
	armed, previous := c.after == "", ""
	for args.end-start < maxCommand && args.next() {
		arg := s[args.start:args.end]
		sc.commandEnd[id] = args.start
		if commandOf(arg) == id || c.wraps && at(arg, 0) != '-' && previous != "-P" {
			return
		}
		armed = armed || arg == c.after && isRun(s, args.start)
		isOption := at(arg, 0) == '-' && is(arg, 1, letter) && strings.Contains(c.options, arg[:2])
		if armed && isOption && args.value(c.attached) {
			if v := s[args.start:args.end]; passwordKey.hidden(v) && !portMapping(v) {
				sc.hide(start, args.start, args.end)
			}
		}
		previous, sc.commandEnd[id] = arg, args.end
	}
}

// isRun reports whether the name at start can be a program's, rather than a folder's or an option's value.
func isRun(s string, start int) bool {
	before := s[:start]
	if at(s, start-1) == '/' {
		return strings.HasSuffix(before, "bin/") || strings.HasSuffix(before, "./")
	}
	return !is(s, start-1, dash|dot) && !strings.HasSuffix(before, "-name ") && !strings.HasSuffix(before, "-user ")
}

func portMapping(v string) bool {
	return strings.Contains(v, ":") && strings.Trim(strings.TrimSuffix(v, "/tcp"), "0123456789.:") == ""
}

// arguments reads the words of a command, as a shell, a list of strings or one word a line has them.
type arguments struct {
	s          string
	start, end int  // of the current word, without its quotes
	listed     bool // each word so far had a line to itself
}

// next moves to the next word, and reports whether the command has one.
func (a *arguments) next() bool {
	s, g := a.s, gapAt(a.s, a.end)
	a.listed = a.listed && g.broken
	goesOn := !g.broken || a.listed || at(s, g.end) == '-' || g.closed && quoteLen(s, g.end) > 0
	if g.end == a.end || !goesOn || oneOf(s, g.end, "|&;#") || quoteLen(s, g.end) > 0 && g.beforeKey(s) {
		return false
	}
	a.read(g.end)
	return a.end > g.end
}

func (a *arguments) read(i int) {
	if n := quoteLen(a.s, i); n > 0 {
		a.start, a.end, _ = stringAt(a.s, i)
	} else {
		a.start, a.end = i, bareEnd(a.s, i, label{}, false)
	}
}

// value moves from a short option to its value, and reports whether it has one.
func (a *arguments) value(attached bool) bool {
	s, i := a.s, a.start+len("-p")
	if at(s, i) == '=' {
		i++
	}
	switch n := quoteLen(s, i); {
	case n > 0 && !is(s, a.start-1, quote) && !closes(s, i+n) && !is(s, i+n, blank):
		a.read(i)
	case i < a.end:
		a.start = i
	default:
		return !attached && a.next() && !hasAt(s, a.start, "--") && !listed(s[a.start:a.end], afterFlag)
	}
	return true
}
