// Package osutil holds the helpers for files, paths, environments and locks that know nothing of OpenClaw.
package osutil
