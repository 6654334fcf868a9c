package check

import (
	"context"
	"fmt"
	"runtime"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/clawtriage/clawtriage/cmd/internal/openclaw"
	"github.com/clawtriage/clawtriage/cmd/internal/openclaw/cause"
)

// A HostLine is one fact, worded for display. Text is a single line.
type HostLine struct {
	Label   string `json:"label"`
	Text    string `json:"text"`
	Problem bool   `json:"problem"`
}

// Lines words the facts for display. npm's log takes one HostLine for each of its lines.
func (h Host) Lines() []HostLine {
	lines := []HostLine{}
	for _, d := range h.Disks {
		lines = append(lines, d.line())
	}
	for _, folder := range h.Folders {
		if folder.Role == Prefix || !folder.Writable {
			lines = append(lines, folder.line())
		}
	}
	if h.Node != nil {
		lines = append(lines, h.Node.line())
	}
	if h.Files != nil {
		lines = append(lines, h.Files.line())
	}
	if l := h.Leftovers; l != nil && len(l.Blocking)+len(l.Harmless) > 0 {
		lines = append(lines, l.line())
	}
	if h.Port != nil {
		lines = append(lines, h.Port.line())
	}
	if log := h.NPMLog; log != nil {
		lines = append(lines, HostLine{"npm log", log.Path, log.Failed})
		for _, text := range log.Lines {
			lines = append(lines, HostLine{Label: "npm", Text: text})
		}
	}
	return lines
}

// MissingFiles reports whether the package lacks a script or a dependency.
func (h Host) MissingFiles() bool { return h.Files != nil && h.Files.MissingCount > 0 }

// Shows returns what was seen, if the host shows a cause now.
func (h Host) Shows(id cause.ID) (detail string, present bool) {
	present, known, detail := h.shows(id)
	return detail, present && known
}

// HasCleared reports that the port is free, or that the disks have room. It is cheap.
func HasCleared(ctx context.Context, in *openclaw.Installation, p openclaw.Program, id cause.ID) bool {
	if id == cause.DiskFull {
		return !slices.ContainsFunc(inspectDisks(ctx, in, p), Disk.full)
	}
	port := inspectPort(ctx, in, p)
	return port != nil && port.Holder == HeldByNobody
}

// shows reports whether the host still shows a cause, and what was seen. known
// is false if a host cannot show that cause, or this one could not be measured.
func (h Host) shows(id cause.ID) (present, known bool, detail string) {
	var l HostLine
	switch {
	case id == cause.DiskFull && len(h.Disks) > 0:
		if i := slices.IndexFunc(h.Disks, Disk.full); i >= 0 {
			l = h.Disks[i].line()
		} else if i := slices.IndexFunc(h.Disks, func(d Disk) bool { return d.below(roomyBytes, roomyInodes) }); i >= 0 {
			return false, false, h.Disks[i].line().Text + ", which may be too little for an update"
		} else {
			l.Text = "each disk has at least " + humanize.IBytes(roomyBytes) + " free"
		}
	case id == cause.PermissionDenied && len(h.Folders) > 0:
		if i := slices.IndexFunc(h.Folders, func(d Folder) bool { return !d.Writable }); i >= 0 {
			l = h.Folders[i].line()
		} else if h.Folders[0].Role == Prefix {
			l = h.Folders[0].line()
		}
	case id == cause.NodeUnsupported && h.Node != nil && (h.Node.Gone || h.Node.Supported != nil):
		l = h.Node.line()
	case id == cause.MissingModule && h.Files != nil:
		l = h.Files.line()
	// On Windows an open file blocks a rename too, and we cannot see those.
	case id == cause.InstallDirBlocked && h.Leftovers != nil && (len(h.Leftovers.Blocking) > 0 || runtime.GOOS != "windows"):
		l = h.Leftovers.line()
	case id == cause.PortInUse && h.Port != nil:
		l = h.Port.line()
		return l.Problem, h.Port.Holder != HeldByUnidentified, l.Text
	}
	return l.Problem, l.Text != "", l.Text
}

func (d Disk) line() HostLine {
	free := humanize.IBytes(d.FreeBytes)
	if d.FreeInodes != nil {
		free += fmt.Sprintf(" and %d inodes", *d.FreeInodes)
	}
	return HostLine{string(d.Role) + " disk", d.Path + " has " + free + " free", d.full()}
}

func (d Folder) line() HostLine {
	verdict := "writable"
	if !d.Writable {
		verdict = "not writable"
	}
	return HostLine{string(d.Role) + " folder", fmt.Sprintf("%s is %s (owner %s, %s)", d.Path, verdict, d.Owner, d.Mode), !d.Writable}
}

func (n Node) line() HostLine {
	switch {
	case n.Gone:
		return HostLine{"node", "the Node that ran OpenClaw is gone, and no other was found", true}
	case n.Supported == nil:
		return HostLine{"node", "Node " + n.Version, false}
	case *n.Supported:
		return HostLine{"node", fmt.Sprintf("Node %s is within the installed package's range, %s", n.Version, n.Engines), false}
	}
	return HostLine{"node", fmt.Sprintf("Node %s is outside the installed package's range, %s", n.Version, n.Engines), true}
}

func (f Files) line() HostLine {
	if f.MissingCount == 0 {
		return HostLine{"package", fmt.Sprintf("all %d scripts and dependencies are there", f.Checked), false}
	}
	text := "missing " + strings.Join(f.Missing, ", ")
	if more := f.MissingCount - len(f.Missing); more > 0 {
		text += fmt.Sprintf(" and %d more", more)
	}
	return HostLine{"package", text, true}
}

func (l Leftovers) line() HostLine {
	parts := []string{"no folder is in npm's way"}
	if len(l.Blocking) > 0 {
		parts[0] = "in npm's way: " + strings.Join(l.Blocking, ", ")
	}
	if len(l.Harmless) > 0 {
		parts = append(parts, "left by the updater: "+strings.Join(l.Harmless, ", "))
	}
	return HostLine{"leftovers", strings.Join(parts, "; "), len(l.Blocking) > 0}
}

func (p Port) line() HostLine {
	text := "is held by a process that could not be identified"
	switch p.Holder {
	case HeldByNobody:
		text = "is free"
	case HeldByGateway:
		text = "is held by a Gateway"
	case HeldByForeign:
		text = "is held by another program"
	}
	if p.PID != 0 {
		text += fmt.Sprintf(" (%s, pid %d)", p.Name, p.PID)
	}
	return HostLine{"port", fmt.Sprintf("port %d %s", p.Number, text), p.Holder == HeldByForeign}
}
