package cause

// A row is all that is known of one cause.
//
// Phrases are lower case, begin at the start of a word and may end inside one.
// In a phrase, * stands for a gap of up to maxGap bytes. The first phrase that
// matches is quoted. Codes are whole reason codes, fact codes or step names,
// and may end in *.
type row struct {
	id      ID
	summary string
	who     Who

	// What names the cause, strongest first.
	says   []string // phrases that leave no doubt
	yields []string // phrases that show the ones above to be a wrapper round another fault
	codes  []string // codes that name this cause
	hints  []string // phrases that count when nothing above matched anywhere
	unless []string // phrases that void the hints beside them
	phases []string // codes that count only when no text says more

	updateOnly bool // it cannot be why a Gateway is down
	routine    bool // a healthy OpenClaw remarks on it too, so only an error counts

	first []special // steps that go before next, if the text calls for them
	next  []string  // see advice.steps for {names} and <subject>
}

// A special is a step for the failures that hold a phrase.
type special struct{ phrase, step string }

// table lists the causes. When one passage fits several rows the first wins, so
// a cause stands above those it can bring about.
var table = []row{
	{
		id:      UpdaterDefect,
		summary: "The installed updater hit one of its own known bugs, and a retry would repeat it.",
		who:     Agent,
		says: []string{
			"launcher backup changed", "retained package tree changed", "package rollback tree changed",
			`\?\`, // in the middle of a Windows path
			"handoff lease is incompatible",
		},
		updateOnly: true,
		codes: []string{
			"not-openclaw-root",
		},
		next: []string{
			"{retry}  # installs it without that updater, and goes back if it fails",
			"{check}",
		},
	},
	{
		id:      DiskFull,
		summary: "A disk ran out of space.",
		who:     Mixed,
		says: []string{
			"enospc", "edquot", "no space left", "disk quota exceeded", "sqlite_full", "disk is full", "nospaceleft",
			"not enough space", "not enough disk", "not enough free", "insufficient disk", "insufficient space",
			"insufficient free", "no snapshot location*free space", "out of disk space", "free disk space on",
			"free space on a reported",
		},
		codes:  []string{"preflight-insufficient-space", "insufficient-space", "snapshot-capacity-insufficient"},
		hints:  []string{"errno -28"},
		phases: []string{"npm exit 228"},
		next: []string{
			"# Free some space, or point TMPDIR at a disk with room. Only you can choose what to delete.",
			"df -h <path>  # the write that failed",
			`df -h "${TMPDIR:-/tmp}" ~ {root or nothing}  # find the full disk`,
			"{retry}",
		},
	},
	{
		id:      OutOfMemory,
		summary: "A process ran out of memory or was killed by the system.",
		who:     Mixed,
		says: []string{
			"out of memory", "heap limit", "ineffective mark-compacts", "last few gcs", "err_worker_out_of_memory",
			"fatalprocessoutofmemory", "oomerrorhandler", "reportoomfailure", "enomem", "cannot allocate memory",
			"bad_alloc", "oom-kill", "oom kill", "oomkilled", "sqlite_nomem", "memory allocation of*failed", saysKilled,
		},
		hints:  []string{"sigkill", "exit code 137", "code 137", "killed: 9"},
		unless: []string{"timed out", "timeout", "deadline"},
		next: []string{
			"{larger heap}  # if the host has the memory to spare",
			"# Add memory or swap, or raise the limit of the service or container, and its --max-old-space-size.",
			"{repair}  # starts the Gateway again, if it is down",
		},
	},
	{
		id:      SchemaNewer,
		summary: "The state or config was written by a later OpenClaw than the one that must read it.",
		who:     Person,
		says: []string{
			"newer schema", "newer-schema", "newer than this", "newer than the target", "newer than the supported",
			"newer than supported", "written by a newer", "written by newer", "written by a later",
			"created by a newer", "migrated by a newer", "a newer openclaw build", "older than the config",
			"older than*last written", "schemaversiontoonew", "schema*is newer", "schema*too new",
			"uses schema*retained previous package", "does not support the current state",
			"unexpected trigger", "unexpected column", "unsupported schema version", "from a newer",
		},
		hints: []string{
			"schema*this build supports", "schema*build supports", "schema*target supports", "schema*supports only",
			"schema*supports up to", "schema*cannot open",
		},
		unless: []string{"migrat"},
		next: []string{
			"{install writer}  # the version that wrote it",
			"# Run a version at least as new as the one that wrote the state. Never edit its schema markers.",
			"{restore state}  # or go back with the state, from a snapshot",
			"which -a openclaw  # the service may run a second, older install",
		},
	},
	{
		id:      NodeUnsupported,
		summary: "Node is missing, or is a version that OpenClaw does not support.",
		who:     Person,
		routine: true,
		says: []string{
			"requires node", "requires bun", "ebadengine", "unsupported engine", "unsupported node",
			"no supported node", "minimum node engine", "not compatible with your version of node",
			"node version is incompatible", `engine "node" is incompatible`, "node runtime is incompatible",
			"node.js v*is required", "node*is too old", "service node*cannot run openclaw", "unsupported gateway node",
			"node:sqlite is unavailable", "node:sqlite truncates", "built-in module: node:sqlite",
			"module 'node:sqlite", "missing node:sqlite", "wal-reset", "sqlite support is unavailable",
			"sqlite*unsafe in this node", "unsafe sqlite", "sqlite runtime is unsafe", "node': no such file",
			"node’: no such file", "node: no such file", "node: not found", "node: command not found",
			"command not found: node", `node": executable file not found`, "node' is not recognized",
			`node"' is not recognized`, "spawn node enoent", "node: error while loading shared",
			"node: *version `glibc",
			"failed to locate executable*/node:", "spawning */node:", "node.js v*or newer is required",
			"node: bad option", "is not allowed in node_options", "invalid regular expression flags",
			"node:module' does not provide", "node:util' does not provide", "dyld*library not loaded",
		},
		codes: []string{"node-runtime-*", "preflight-node-runtime-incompatible"},
		next: []string{
			"# Install a Node that OpenClaw supports, and put it first on PATH.",
			"{openclaw} gateway install --force  # with that Node, so that the service runs it",
			"{retry}",
			"{check}",
		},
	},
	{
		id:      DatabaseCorrupt,
		summary: "SQLite reports that one of OpenClaw's databases is damaged.",
		who:     Person,
		says: []string{
			"disk image is malformed", "image is malformed", "sqlite_corrupt", "sqlite_notadb",
			"file is not a database", "malformed database schema", "integrity_check failed", "quick_check failed",
			"foreign_key_check failed", "sqliteintegrityerror", "sqlite integrity check failed",
			"database*failed*integrity check", "database integrity check failed", "in database main",
			"page*: never used", "btreeinitpage", "row*missing from index", "wrong # of entries in index",
			"2nd reference to page", "rowid*out of order", "fts5: corrupt", "database is corrupt",
			"database is damaged", "corrupt database", "database corruption",
		},
		next: []string{
			"{restore state}  # shows what a snapshot can put back, and asks",
			"# Stop the Gateway, and copy the damaged database with its -wal and -shm files. Then put back a backup.",
			"ls -l <path>*  # the damaged database",
			"{check}  # names the database",
		},
	},
	{
		id:      InstallDirBlocked,
		summary: "The package folder could not be replaced, because a leftover folder or an open file is in the way.",
		who:     Agent,
		says: []string{
			"enotempty", "ebusy", "etxtbsy", "directory not empty", "resource busy or locked", "text file busy",
			"being used by another process", "eexist*rename",
			// Windows will not remove a library that a process has loaded.
			"eperm*unlink*.node", "eperm*unlink*.dll", "eperm*unlink*.exe",
		},
		// ENOTEMPTY on Linux and macOS and EBUSY on Windows, as npm numbers them.
		hints: []string{
			"errno -39", "errno -66", "errno -4082",
			"npm*code eexist", "file exists: *openclaw",
		},
		phases: []string{"npm exit 217", "npm exit 190", "npm exit 4294963214"},
		next: []string{
			"{retry}  # stages beside the package, and stops the Gateway before the swap",
			"ls -ld <path>  # what is in the way. Move a leftover folder aside",
			"{list leftovers}  # look for leftover .openclaw folders",
		},
	},
	{
		id:      PermissionDenied,
		summary: "The account that runs OpenClaw is not allowed to use a file or folder that it needs.",
		who:     Person,
		says: []string{
			"eacces", "eperm", "erofs", "operation not permitted", "read-only file system",
			"rejected by your operating system", "root-owned files", "update cannot write",
			"insufficient permission for adding", "dubious ownership", "sqlite_readonly", "write a readonly database",
			"accessdenied", "permissiondenied", "permissions to access this file",
		},
		codes: []string{"global-install-permission-denied"},
		hints: []string{
			"permission denied", "access is denied", "not writable", "no write access", "errno -13",
			"unable to open database file", "sqlite_cantopen", "suspicious ownership", "insecure permissions",
		},
		unless: []string{"publickey", "schtasks", "systemctl", "launchctl"},
		phases: []string{"npm exit 243"},
		next: []string{
			"# Have the owner grant you that one folder, or install under a prefix of your own. Never update as root.",
			"ls -ld <path>  # the path that was refused",
			"{list owners}  # see who owns the install",
			"{retry}",
		},
	},
	{
		id:      PortInUse,
		summary: "Another process holds the Gateway's port.",
		who:     Mixed,
		says: []string{
			"eaddrinuse", "address already in use", "port*already in use", "port*is in use", "port*is still busy",
			"port*is busy", "port*is occupied", "already listening on", "process is listening on this port",
			"only one usage of each socket", "portinuse",
		},
		next: []string{
			"lsof -nP -iTCP:<port> -sTCP:LISTEN  # end it if it is a stale Gateway",
			"# If it is another program, stop it or change gateway.port.",
			"{repair}  # then starts the Gateway",
		},
	},
	{
		id:      ServiceManagerUnavailable,
		summary: "The service manager cannot be reached: systemd's user bus, or launchd's domain for this user.",
		who:     Person,
		says: []string{
			"failed to connect to bus", "failed to connect to user scope bus",
			"failed to connect to system scope bus", "user-bus-unavailable", "systemctl --user unavailable",
			"systemctl is-enabled unavailable", "systemctl not available", "systemd user services are unavailable",
			"systemd user services unavailable", "systemd user services are required",
			"systemd user services are not reachable", "not been booted with systemd",
			"failed to get d-bus connection", "xdg_runtime_dir not defined", "user session bus is unavailable",
			"domain does not support specified action", "could not find domain for", "requires a logged-in macos gui",
			"no usable gui session", "bootstrap failed: 125", "spawn systemctl enoent",
			"systemctl: command not found", "systemctl: not found", "schtasks unavailable",
			"task scheduler service is not",
		},
		codes: []string{
			"service-manager-unavailable", "systemd-user-bus-unavailable", "launchd-gui-domain-unavailable",
		},
		first: []special{
			{"domain", "# On macOS, log in to the desktop as this user, and do not use sudo."},
			{"booted with systemd", "# In WSL, turn systemd on in wsl.conf."},
		},
		next: []string{
			`sudo loginctl enable-linger "$USER"  # Linux: keeps the user manager running`,
			`export XDG_RUNTIME_DIR="/run/user/$(id -u)"  # Linux: missing after su, sudo or in cron`,
			"{openclaw} gateway run  # where there is no service manager, as in a container",
		},
	},
	{
		id:      ServiceOwnership,
		summary: "The updater could not take charge of the Gateway's service or of the install that it runs.",
		who:     Person,
		says: []string{
			"parent owns gateway", "owns gateway activation", "doctor will not stop or restart",
			"inside the gateway process", "inside the gateway service", "inside the live gateway",
			"outside the gateway service", "inside its automatic triage", "service ownership", "task ownership",
			"launchdaemon ownership", "owns this gateway label", "service belongs to", "serviceupdateownership",
			"foreign installation", "foreign destination", "owning this destination", "another gateway service uses",
			"handoff root mismatch", "user-scope systemd unit",
		},
		codes: []string{
			"managed-service-preflight", "managed-service-handoff-*", "managed-service-stop-failed",
			"global-install-foreign-destination", "service-revalidation-failed", "service-ownership-unverified",
			"service-inspection-unavailable", "original-service-unverified", "external-supervisor-update-required",
			"pkg-owned-install", "pkg-ownership-unavailable", "runtime-artifact-publication", "restart-disabled",
			"restart-unavailable",
			"managed-service-handoff-failed",
		},
		hints: []string{
			"interactive authentication required", "schtasks*access is denied",
			"launchctl*permission denied", "systemctl*access denied", "handoff failed", "managed update handoff",
			"managed handoff", "managed-service handoff", "failed to stop managed gateway",
			"service inspection is unavailable", "service definition changed", "service still points outside",
		},
		next: []string{
			"{retry}  # as the account of the service, in a shell that the Gateway did not start",
			"{openclaw} update repair  # finishes a handoff that was left open",
			"{openclaw} gateway status --deep  # shows who owns the service",
		},
	},
	{
		id:      StateLocked,
		summary: "Another process holds a lock or lease on OpenClaw's state.",
		who:     Mixed,
		routine: true,
		says: []string{
			"sqlite_busy", "sqlite_locked", "database is locked", "table is locked", "database is busy",
			"contentionerror", "gatewaylockerror", "another openclaw process owns", "another update executor",
			"update is already running", "update is already in progress", "another gateway*owns",
			"owns this state directory", "owns this openclaw state", "owns gateway-lifecycle", "owns state-lifecycle",
			"gateway already running", "gateway is already running", "open in another process", "held by another",
			"locked by another", "lock*held by", "lease*held by", "lock timeout", "failed to acquire*lock",
			"could not acquire*lock", "acquire*lease", "timed out waiting for*lease", "timed out waiting for*lock",
			"migrations are already running", "changed by another openclaw lifecycle", "update history is busy",
			"maintenance is in progress",
			"session file locked",
		},
		codes: []string{"update-ledger-busy"},
		hints: []string{
			"lifecycle lock", "lease is active", "active*lease", "elocked", "exclusive state ownership is unavailable",
			"could not enter maintenance",
		},
		yields: []string{
			"enosys", "function not implemented", "enotsup",
		},
		next: []string{
			"{repair}  # clears a lock whose holder is gone, and starts the Gateway",
			"ps -o pid,ppid,etime,args -p <pid>  # the holder. End it if it is a Gateway that the service did not start",
			"# Otherwise wait for the holder, or stop it through its service. Never delete a lease row.",
		},
	},
	{
		id:      NativeBuild,
		summary: "A native dependency could not be compiled or loaded on this host.",
		who:     Mixed,
		says: []string{
			"gyp err", "gyp error", "node-gyp", "node-pre-gyp", "binding.gyp", "prebuild-install", "cmake-js",
			"cmake error", "cmake*not found", "native build", "missing compiler", "compiler not found",
			"no acceptable c compiler", "could not find any visual studio", "could not find any python",
			"not found: make", "make: *error 1", "make: *error 2", "g++: ", "cc1plus", "clang: error", "xcrun: error",
			"no xcode or clt", "node_module_version", "err_dlopen_failed", "invalid elf header",
			"could not locate the bindings", "no prebuilt binar", "attempting to build from source",
			"failed to build llama",
			"sharp: *build from source", `could not load the "sharp"`, "cannot find native binding",
			"failed to load native",
		},
		codes: []string{"target-native-unsupported"},
		next: []string{
			"{install without optional}  # skips optional native dependencies",
			"# If it still fails, install Python, make and a C++ compiler, or wait for a release with a prebuilt binary.",
			"{go back}",
		},
	},
	{
		id:      MissingTool,
		summary: "A program that OpenClaw or its installer needs is absent or cannot be run.",
		who:     Mixed,
		says: []string{
			"spawn git enoent", "spawn npm enoent", "spawn pnpm enoent", "spawn bun enoent", "spawn corepack enoent",
			"spawn npx enoent", "spawn tar enoent", "spawn curl enoent", "spawn docker enoent", "spawn bash enoent",
			"spawn python enoent", "spawnsync git enoent", "spawnsync npm enoent", "spawnsync pnpm enoent",
			"syscall spawn git", "git: command not found", "git: not found", "command not found: git",
			"git' is not recognized", "npm: command not found", "npm: not found", "command not found: npm",
			"npm' is not recognized", "pnpm: command not found", "pnpm: not found", "command not found: pnpm",
			"pnpm' is not recognized", "corepack: command not found", "corepack: not found",
			"command not found: corepack", "corepack' is not recognized", "git is required", "pnpm is required",
			"corepack is missing", "cannot find matching keyid", "no git binary", "no developer tools were found",
			"invalid active developer path", "failed to locate executable", "failed at step exec",
			"xcode license", "xcodebuild -license", "connect to local tailscale", "tailscaled*not running",
			"tailscale*not found in path", "cannot connect to the docker daemon", "openssl is required",
			"openssl*not found",
		},
		codes: []string{
			"pnpm-corepack-missing", "preferred-manager-unavailable",
			"git-unavailable", "manager-unavailable",
		},
		hints: []string{
			"203/exec", "command not found", "is not recognized as", "executable file not found", "not found in path",
			"not found on path", "spawn *enoent", "spawnsync *enoent", "env: *no such file", "bad interpreter",
			"running scripts is disabled", "homebrew is not installed", "status=127",
			"is required but*not found", "is required but*not installed", "binary not found", "executable not found",
			"command failed*bin/tailscale", "command failed*bin/docker",
			"openclaw not found", "openclaw: not found",
		},
		unless: []string{
			"spawn lsof", "spawn ss ", "spawn netstat", "port diagnostics", "compdef",
		},
		first: []special{
			{"xcode*license", "sudo xcodebuild -license  # git does not run until it is accepted"},
			{"tailscale", "# Start Tailscale and log in, or set gateway.tailscale.mode to off."},
			{"openssl", "# Install openssl for the whole system, not only for your user."},
			{"pnpm", "corepack enable pnpm"},
		},
		next: []string{
			"# Install the program, or add its folder to the PATH of the shell or service that failed.",
			"command -v <tool>  # the program that was not found",
			"{retry}",
			"{openclaw} gateway install --force  # if it was the service: this records the present PATH and programs",
		},
	},
	{
		id:      DirtyCheckout,
		summary: "The git checkout has local changes or no upstream, so the updater left it alone.",
		who:     Person,
		says: []string{
			"would be overwritten by", "commit your changes or stash", "commit or stash", "uncommitted changes",
			"unstaged changes", "unmerged files", "working tree is dirty", "working directory is not clean",
			"no upstream configured", "no tracking information", "has no upstream", "conflict (content)",
			"conflict (modify", "conflict (add", "not possible to fast-forward", "divergent branches",
			"resolve all conflicts",
			"has local changes", "local changes*block", "✗ working directory is clean",
		},
		codes: []string{
			"dirty", "no-upstream", "no-upstream-sha", "tracked-upstream-invalid", "rollback-checkout-dirty",
		},
		updateOnly: true,
		next: []string{
			"# Commit or stash your changes, and check out a branch that has an upstream. Discard nothing.",
			"{git} status --short --branch",
			"{retry}",
		},
	},
	{
		id:      VersionUnavailable,
		summary: "The registry answers, and does not offer that version.",
		who:     Mixed,
		says: []string{
			"no matching version found for openclaw@", "no match found for version", `no version matching*openclaw"`,
			"openclaw@*is not in this registry", "err_pnpm_no_mature_matching",
		},
		hints: []string{
			"no matching version", "no version matching", "is not in this registry", "err_pnpm_no_matching_version",
			"err_pnpm_fetch_404", "notarget", "etarget", "e404", "couldn't find remote ref", "minimumreleaseage",
		},
		unless: []string{
			"plugin",
		},
		codes: []string{
			"no-release-tag",
		},
		next: []string{
			"npm view <package> dist-tags versions  # what the registry offers",
			"npm config get registry before min-release-age  # a mirror may lag, and an age limit hides new releases",
			"# Correct the version, wait until it is published, or use the public registry.",
		},
		updateOnly: true,
	},
	{
		id:      SourceUnreachable,
		summary: "The registry or git remote could not be reached, or did not deliver the release intact.",
		who:     Mixed,
		says: []string{
			"enotfound", "eai_again", "getaddrinfo", "enetunreach", "ehostunreach", "err_socket_timeout",
			"esockettimedout", "eidletimeout", "npm error network", "npm err! network", "npm*code econn",
			"npm*code etimedout", "npm*code e50", "npm*code e429", "npm*code e407", "request to http*failed",
			"invalid response body", "network connectivity", "behind a proxy", "tunneling socket",
			"err_pnpm_meta_fetch_fail", "err_pnpm_fetch_5", "err_pnpm_tarball", "err_pnpm_bad_tarball",
			"downloading package manifest", "downloading tarball", "eintegrity", "integrity checksum failed",
			"integritycheckfailed", "tar_bad_archive", "z_buf_error", "z_data_error", "zlib: ", "self_signed_cert",
			"self-signed cert", "self signed cert", "unable_to_get_issuer", "unable_to_verify_leaf", "cert_has_expired",
			"local issuer certificate", "certificate has expired", "ssl certificate problem",
			"certificate verification failed", "could not resolve host", "could not resolve proxy",
			"failure in name resolution", "unable to access 'http", "could not read from remote",
			"permission denied (publickey", "host key verification failed", "could not read username",
			"authentication failed for", "ssh: connect to host", "rpc failed; curl", "rpc failed; http", "early eof",
			"remote end hung up", "dist-tag did not resolve",
			"curl: (6)", "curl: (7)", "curl: (28)", "curl: (35)", "curl: (56)", "failed to connect to github",
		},
		codes: []string{"target-metadata-preflight", "target-registry-*", "fetch-failed", "preflight-remote-failed"},
		hints: []string{
			"econnrefused", "econnreset", "connect etimedout", "read etimedout", "socket hang up", "fetch failed",
			"und_err_", "connectionrefused", "network is unreachable", "e401", "e403", "eneedauth",
			"err_pnpm_fetch_", "404 not found",
			"403 forbidden", "502 bad gateway", "503 service unavailable", "get http* - 40", "get http* - 50",
			"npm*code 128",
		},
		// The Gateway's own port is no source, and a plugin with no release is the plugin's fault.
		unless: []string{
			"ws://", "18789", "readyz", "healthz", "startupz", "probe", "canary", "gateway health", "gateway restart",
			"gateway verification", "plugin",
		},
		phases:     []string{"git fetch*", "git-fetch*", "git clone*"},
		updateOnly: true,
		first: []special{
			{"ssh://git@github.com", "git config --global url.https://github.com/.insteadOf ssh://git@github.com/  # fetches without an SSH key"},
		},
		next: []string{
			"{ask source}  # if it does not answer, check the network, proxy, registry address and credentials",
			"{retry}",
		},
	},
	{
		id:      SourceBuildFailed,
		summary: "The git checkout could not install its dependencies or be built.",
		who:     Agent,
		says: []string{
			"error ts1", "error ts2", "error ts5", "error ts7", "err_pnpm_outdated_lockfile", "err_pnpm_lockfile_",
			"err_pnpm_frozen_lockfile", "err_pnpm_bad_pm_version", "pnpm version is incompatible",
			"rollup failed to resolve", "error during build",
			"err_pnpm_git_dep_prepare", "err_pnpm_patch_", "build failed with*error", "[unresolved_import]",
			"[missing_export]",
		},
		phases: []string{
			"build-failed", "deps-install-failed", "ui-build-failed", "ui-assets-missing", "preflight-no-good-commit",
			"pnpm-corepack-*", "pnpm-npm-bootstrap-failed", "build", "ui:build*",
			"ui build*", "ui-build", "deps install*", "deps-install*", "preflight build*", "preflight deps*",
			"preflight lint*",
		},
		updateOnly: true,
		next: []string{
			"{pnpm} install --frozen-lockfile  # with the pnpm that package.json names",
			"{pnpm} build",
			"{retry}  # if the commit itself is broken, wait for a later one",
		},
	},
	{
		id:      MissingModule,
		summary: "A file or dependency that OpenClaw loads is missing.",
		who:     Agent,
		says: []string{
			"cannot find module", "cannot find package", "module_not_found", "could not locate module",
			"missing dist/entry", "missing packaged dist file", "missing bundled runtime sidecar",
			"missing its gateway executable", "enoent*node_modules/openclaw/dist/",
			`enoent*node_modules\openclaw\dist\`, "openclaw.mjs: no such file", "bin/openclaw: no such file",
			"openclaw.mjs: not found", "invalid package config*node_modules/openclaw/",
		},
		codes: []string{"doctor-entry-missing"},
		hints: []string{
			"imported from", "require stack", "requirestack", "finalizeresolution", "does not provide an export named",
			"err_package_path_not_exported",
		},
		next: []string{
			"{repair}  # restarts the Gateway, and puts back or installs what is missing",
			"{reinstall}  # by hand, and then restart the Gateway",
			"# If <module> is still missing, the release lacks it: take a later one.",
		},
	},
	{
		id:      ModelAuth,
		summary: "The model's key or login is missing, expired, refused or out of credit.",
		who:     Person,
		routine: true,
		says: []string{
			"no api key found for provider", "no key or login for", "authentication_error", "invalid x-api-key",
			"invalid_api_key", "incorrect api key", "api key not valid", "invalid bearer token", "oauth token refresh failed",
			"oauth token has expired", "refresh_token_reused", "invalid_grant", "re-authenticate the provider",
			"provider returned http 401", "auth/billing failure", "no credentials found for profile",
			"failovererror: http 401", "turn*failed: 401", "turns*failed: 401", "model login expired",
			"oauth session expired", "failed to authenticate:", "token_expired", "access token has expired",
			"authentication token has been invalidated", "refresh token has already been used",
			"token refresh failed", "invalid api key", "api key has expired", "api_key_revoked",
			"missing api key for", "no api key resolved", "no available auth profile", "no usable auth profile",
			"auth profile*is not configured", "missing authentication header", "401 user not found",
			"not logged in*/login", "candidate_failed*reason=auth", "all models failed*(auth", "failovererror*401",
			"model login failed", "credit balance is too low", "insufficient credits", "insufficient_quota",
			"insufficient balance", "out of extra usage", "402 payment required", "returned a billing error",
		},
		first: []special{
			{"credit", "# Add credit with the provider, or choose another model."},
			{"billing", "# Add credit with the provider, or choose another model."},
		},
		next: []string{
			"{openclaw} models auth login  # or put a new key where the old one is",
			"{openclaw} models status  # shows each login, and when it expires",
		},
	},
	{
		id:      SecretMissing,
		summary: "A variable or secret that the config refers to is not there for the service.",
		who:     Mixed,
		says: []string{
			"missing env var", "environment variable*is missing or empty", "missingenvvar", "secretref*is unresolved",
			"unresolved secretref", "secretref*but unresolved", "secretref*could not be resolved",
			"secretref*is unavailable", "secretrefresolutionerror", "secretproviderresolutionerror",
			"secret provider*is not configured", "required secrets are unavailable", "secrets_reloader_degraded",
			"failed to load environment files",
		},
		hints: []string{
			"no token is configured", "no token was configured", "no password is configured",
			"no password was configured", "environment variable*is not set", "bot token missing",
		},
		next: []string{
			"# Set <variable> in the .env file of the state folder. The service does not see the variables of your shell.",
			"# Supply the secret, or remove the setting that refers to it.",
			"{repair}  # then starts the Gateway",
		},
	},
	{
		id:      Timeout,
		summary: "A step of the update did not finish in time.",
		who:     Mixed,
		says: []string{
			saysTimedOut, "deadline exceeded", "exceeded*deadline", "phase timed out", "reached its deadline",
			"reached their time limit",
		},
		codes: []string{"update-activation-timeout", "finalization-timeout", "candidate-checks-timeout", "timeout"},
		hints: []string{
			"timed out", "etimedout", "timeouterror", "timeout after", "timeout exceeded", "deadline",
			"did not finish within", "did not complete within",
		},
		// A Gateway that never comes up is restart-unhealthy, however long it was awaited.
		unless: []string{
			"gateway restart", "gateway verification", "did not settle", "become healthy", "waiting for health",
			"gateway timeout", "handshake", "ws://", "health check", "completion cache", "llm request",
		},
		updateOnly: true,
		next: []string{
			"{retry slowly}",
			"{openclaw} update repair  # finishes the update that was cut short",
			"{check}",
		},
	},
	{
		id:      BadRelease,
		summary: "This release of OpenClaw fails in its own code on this host.",
		who:     Mixed,
		says: []string{
			"referenceerror: ", "before initialization", "is not a function", "is not a constructor",
			"is not iterable", "cannot read properties of", "cannot destructure property", "cannot set properties of",
			"assignment to constant variable", "maximum call stack size", "syntaxerror: missing",
			"syntaxerror: identifier", "syntaxerror: invalid or unexpected", "syntaxerror: unexpected end of input",
			"syntaxerror: unexpected identifier", "syntaxerror: unexpected reserved", "cannot use import statement",
			"err_require_esm", "err_require_async_module", "err_unsupported_esm_url_scheme",
			"only urls with a scheme in", "err_unsupported_node_modules_type_stripping", "eunsupportedprotocol",
			"spawn einval",
			"enosys", "function not implemented", "unsafe plugin manifest path*node_modules/openclaw/",
			"escapes package directory*node_modules/openclaw/",
			"uv_interface_addresses returned",
		},
		hints: []string{
			"control ui assets not found", "missing control ui assets", "syntaxerror: ", "typeerror: ",
			"rangeerror: ", "err_invalid_arg_type", "err_internal_assertion", "illegal instruction",
			"segmentation fault",
			"prepared model catalog", "prepared model runtime", "prepared reply dispatch",
			"different runtime generation", "invariant violat", "assertionerror",
		},
		unless: []string{
			"json", "fetch failed", "terminated", "plugin",
		},
		next: []string{
			"{repair}  # goes back a version, if that can read the state",
			"{retry}  # once a later release is out, which is tried on a copy first",
			"{go back or ask}",
		},
	},
	{
		id:      InvalidConfig,
		summary: "OpenClaw's config is not valid for this version.",
		who:     Mixed,
		says: []string{
			"unrecognized key", "invalid config", "invalidconfig", "invalid_config", "config invalid",
			"config is invalid", "configuration is invalid", "config remained invalid",
			"configuration is still invalid", "config validation failed", "final-config-validation",
			"not produce a valid config", "config*is not parseable", "json5 parse", "json5: invalid",
			"failed to parse config", "legacy config keys", "legacy config entries",
			"gateway start blocked", "refusing to bind gateway",
			"json5: ", "unknown config keys", "unknown agent id", "invalid input: expected",
			"non-loopback control ui requires", "missing config. run",
			"proxy_attribution_required", "configure gateway.trustedproxies", "requires gateway.trustedproxies",
			"gateway.bind=custom requires", "tailscale funnel requires", "tailscale serve/funnel requires",
			"origin not allowed", "must not match gateway auth", "hooks.enabled requires", "config reload skipped",
			"has no explicit owner", "agentselectionrequired", "gateway.auth.mode is unset",
		},
		codes: []string{"invalid-config", "post-plugin-doctor-invalid-config", "repair-requires-config-change"},
		hints: []string{
			"invalid input", "invalid option", "must not have additional propert", "must have required property",
			"gateway.mode", "gateway.auth", "core/doctor/security", "core/doctor/gateway-config",
			"core/doctor/gateway-auth", "dmpolicy", "grouppolicy", "unknown channel id",
			"size-drop-vs-last-good", "clobbered config",
		},
		unless: []string{"connect params"}, // a client and a Gateway of different versions
		first: []special{
			{"column", "{repair}  # mends only the lines at fault, and starts the Gateway"},
			{"column", "# Or correct that line of the config yourself, and restart the Gateway."},
			{"trustedproxies", "# List the address of your proxy in gateway.trustedProxies."},
			{"without auth", "# Set gateway.auth.token, or set gateway.bind to loopback."},
			{"meta.", "# A newer OpenClaw wrote this config. Run that version, or take the key out."},
			{"clobbered", "# The config may have been overwritten. Compare it with openclaw.json.last-good and the .bak files beside it."},
			{"missing gateway.mode", "{openclaw} config set gateway.mode local  # if that is all it lacks"},
			{"allowedorigins", "# List the addresses of the Control UI in gateway.controlUi.allowedOrigins, or set gateway.bind to loopback."},
		},
		next: []string{
			"{repair}  # mends only the lines at fault, and starts the Gateway",
			"# Or correct <key> in openclaw.json yourself.",
			"{openclaw} config validate  # names the settings at fault",
			"{openclaw} doctor --fix  # for keys that a new version has retired. It drops comments",
		},
	},
	{
		id:      StateMigration,
		summary: "OpenClaw's stored state could not be migrated to what this version needs.",
		who:     Mixed,
		says: []string{
			"migration failed", "migrations failed", "failed migrating", "failed to migrate", "cannot migrate",
			"migration refused", "refused to continue", "migration did not", "migrations did not", "migration required",
			"migration is required", "migration requires", "requires*migration", "migration is incomplete",
			"migration incomplete", "refusing destructive migration", "to migrate it", "maintenancerequired",
			"migrationrequired", "migrationrefus", "schema repair", "schema is incomplete", "noncanonical",
			"no such column", "no such table", "legacy*conflict", "left legacy", "legacy workspace",
			"legacy*requires doctor", "legacy exec approvals exist", "in place because*sqlite",
			"requires legacy credential", "legacy pairing store", "legacy*needs migration", "must be migrated",
			"not been migrated",
		},
		hints: []string{
			"migration is pending", "migration pending", "pending*migration", "state migration", "startup migration",
			"schema migration", "legacy state", "legacy session", "session import", "uses schema version",
			"older schema", "schema*older than", "to migrate",
		},
		next: []string{
			"{openclaw} doctor --fix  # with the Gateway stopped, and after a backup",
			"{restore state}  # or go back together with the state, from a snapshot",
			"# Move aside the legacy file that is named, or put back the old version with a backup of its state.",
			"{repair}  # then starts the Gateway",
		},
	},
	{
		id:      PluginFailure,
		summary: "A plugin could not be updated or loaded.",
		who:     Mixed,
		says: []string{
			"plugin load fail", "plugin load error", "plugin*failed to load", "failed to load plugin", "plugin failed",
			"plugin verification failed", "capability consent", "capability_consent", "capability-consent",
			"plugin install payload missing", "plugin updates could not complete",
			"failed during register", "failed to load from", "plugin manifest not found", "plugin requires openclaw",
			"requires plugin api", "requires compiled runtime output", "extension entry escapes",
			"extension entry not found", "plugin post-update sync", "could not be processed after the core update",
			"ciao probing cancelled", "ciao announcement cancelled",
		},
		codes: []string{
			"plugin-*", "required-plugin-unavailable", "unowned-plugin-payload", "integrity-drift",
			"capability-consent-required",
			"plugin-target-unavailable",
		},
		hints: []string{
			saysPlugin, `plugin "`, "plugin '", "plugin not found", "plugin*unavailable", "plugin*is missing",
			"plugin*not installed", "plugin*requires", "failed to*plugin", "cannot*plugin", "plugin errors",
			"plugin convergence", "plugin dependency", "plugin registry", "plugin*snapshot inventory",
			"plugins: plugin: ", "unsafe plugin", "duplicate plugin id",
		},
		phases: []string{"post-update-plugins", "post-plugin-*", "convergence-failed", "finalize:plugins"},
		first: []special{
			{"ciao ", "{openclaw} plugins disable bonjour  # its announcements on the local network are what crash"},
		},
		next: []string{
			"{accept capabilities}",
			"{openclaw} plugins update <plugin>",
			"{openclaw} plugins disable <plugin>  # if it has no release for this version yet",
			"{repair}  # puts back or disables a plugin that keeps the Gateway down",
			"{openclaw} update repair",
			"{openclaw} plugins doctor  # names the plugin",
		},
	},
	{
		id:      ChannelFailing,
		summary: "The Gateway serves, but one of its channels does not work.",
		who:     Person,
		says: []string{
			"the gateway serves, with failing channels",
			"getme returned 401", "call to '*' failed! (401", "getupdates conflict",
			"terminated by other getupdates", "whatsapp session logged out", "session logged out",
			"disallowed intents", "gateway error: 4014", "closed with code 4004", "closed with code 4014",
			"failed to resolve discord application id", "invalid_auth", "channel autostart suppressed",
			"giving up after*restart attempts", "polling stall detected", "status=440",
		},
		hints: []string{
			"channel exited", "channel startup failed", "health-monitor: restarting", "channel stop exceeded",
			"network request for '*' failed", "deletewebhook failed", "setmycommands failed",
			"whatsapp*connection closed", "no active whatsapp", "outbound not configured for channel",
			"discord*gateway was not ready",
		},
		first: []special{
			{"401", "{openclaw} channels add  # with a new token"},
			{"logged out", "{openclaw} channels login  # links it again"},
			{"getupdates*conflict", "# Another program polls with this bot token. Stop it, or give each a token of its own."},
			{"intent", "# Turn the privileged intents on for the bot, in the developer portal of Discord."},
		},
		next: []string{
			"{openclaw} gateway restart  # starts a channel that has stopped",
			"{openclaw} channels status --probe  # says what the chat service answers",
			"{openclaw} channels add  # or login, if its token was revoked or its link has ended",
		},
	},
	{
		id:      AuthMismatch,
		summary: "The Gateway runs, and rejects this client's token or device.",
		who:     Mixed,
		says: []string{
			"token mismatch", "token_mismatch", "password mismatch", "password_mismatch", "token scope mismatch",
			"gateway token missing", "gateway password missing", "reason=token_missing", "pairing required",
			"pairing_required", "pairing-required", "device identity required", "requires device identity",
			"device signature invalid", "device signature expired", "device nonce", "scope upgrade pending",
			"too many failed authentication", "1008*unauthorized",
		},
		hints: []string{
			"missing scope: operator", "service token is stale", "token differs from service",
		},
		first: []special{
			{"pairing", "{openclaw} devices list  # then approve or rotate your own device"},
			{"scope", "{openclaw} devices list  # then approve or rotate your own device"},
		},
		next: []string{
			"# Make OPENCLAW_GATEWAY_TOKEN and gateway.remote.token agree with gateway.auth.token, or unset them.",
			"{openclaw} gateway install --force  # drops a stale token from the service",
			"{openclaw} devices list  # then approve or rotate your own device",
		},
	},
	{
		id:      GatewayHung,
		summary: "The Gateway's process is alive, and does not answer or stop.",
		who:     Agent,
		says: []string{
			"is alive, and makes no progress", "state 'stop-sigterm' timed out", "state 'final-sigterm' timed out",
			"shutdown timed out", "port*is listening*but*not respond",
			"event loop*blocked for", "event loop is blocked", "gateway is unresponsive", "gateway*deadlock",
		},
		next: []string{
			"{repair}  # ends the process, and starts it again",
			"# If it hangs again, disable the plugin or channel that you changed last.",
		},
	},
	{
		id:      SlowStart,
		summary: "The Gateway's start outlasts a limit on it, though it has not failed.",
		who:     Agent,
		says: []string{
			"and it is still starting", "start operation timed out", "startup timed out", "gateway is still starting",
			"model runtime publication*timed out", "integrity check timed out", "startup degraded after",
			"still acquiring agents", "startup*exceeded*budget",
		},
		next: []string{
			"{repair}  # starts it, and waits for as long as there is progress",
			"# Do not restart it meanwhile: each restart begins the work anew.",
			"{go back}",
		},
	},
	{
		id:      ServiceNotLoaded,
		summary: "The Gateway's service is missing, disabled or not loaded.",
		who:     Agent,
		says: []string{
			"gateway service not loaded", "gateway service is not loaded", "gateway service disabled",
			"gateway service is disabled", "gateway service missing", "gateway service is missing",
			"gateway service not enabled", "could not find service", "installed but not loaded",
			"unit openclaw*not found", "unit openclaw*could not be found", "unit openclaw*not loaded",
			"unit openclaw*is masked", "unit file openclaw*does not exist", "scheduled task is disabled",
		},
		hints: []string{
			"service not installed", "service is not installed", "service not loaded", "service is not loaded",
			"service unit not found", "launchagent (not loaded", "launchagent not loaded",
			"launchagent is not loaded", "launchagent not installed", "systemd (disabled", "systemd user (disabled",
			"scheduled task (missing", "loaded: not-found", "loaded: masked", "bootstrap failed: 5", "load failed: 5",
			"could not find specified service", "schtasks*cannot find the file",
		},
		unless: []string{
			"node service",
		},
		next: []string{
			"{repair}  # writes the service again, and starts it",
			"{openclaw} gateway install --force  # the same by hand",
		},
	},
	{
		id:         AbandonedRun,
		summary:    "The updater stopped without finishing its run.",
		who:        Agent,
		codes:      []string{"legacy-driver-expired"},
		hints:      []string{"abandoned update", "run was abandoned", "driver is dead", "driver-expired"},
		phases:     []string{"abandoned*", "reconcile:abandoned", "interrupted-preparation"},
		updateOnly: true,
		next: []string{
			"{openclaw} update repair  # often only the history is stale",
			"{retry}",
			"{check}",
		},
	},
	{
		id:      TurnsFailing,
		summary: "Messages arrive, and are never answered.",
		who:     Agent,
		hints: []string{
			"agent failed before reply", "are never dispatched", "turns failed", "turn since the start failed",
			"something went wrong while processing your request",
			"agent run failed before", "all models failed", "failed to dispatch", "error handling message",
			"spooled update*failed", "session initialization conflicted", "context overflow", "unknown model:",
			"llm request*failed", "llm request timed out", "incomplete turn detected", "lane task error",
			"api rate limit reached",
		},
		phases: []string{"unanswered"},
		first: []special{
			{"context overflow", "# Send /new in that chat, to begin a new session."},
			{"session initialization conflicted", "# Send /new in that chat, to begin a new session."},
			{"unknown model", "{openclaw} models list  # then choose one of them with models set"},
		},
		next: []string{
			"{repair}  # restarts the Gateway, or takes back the update that it began with",
			"{openclaw} logs --follow  # send a message, and see how it fails",
		},
	},
	{
		id:      RestartUnhealthy,
		summary: "The Gateway is not healthy, and the record does not say why.",
		who:     Agent,
		hints: []string{
			"did not become healthy", "did not become ready", "gateway restart failed", "gateway restart timed out",
			"service stayed stopped", "gateway version mismatch", "gateway build mismatch",
			"did not report running after restart",
			"gateway did not start", "gateway closed (1006",
			"start request repeated too quickly", "main process exited", "rpc probe: failed",
			"connectivity probe: failed", "gateway timeout after", "econnrefused 127.0.0.1:18789",
			"gateway not reachable", "health check failed",
			"waiting for gateway port*healthy", "waiting for health checks", "runtime: stopped",
			"state=spawn scheduled", "gateway sidecars failed to start",
		},
		phases: []string{
			"restart-unhealthy", "restart-failed", "restart-revision-*", "readyz-unhealthy", "service-not-running",
			"version-mismatch", "build-id-mismatch", "channel-errors", "gateway-probe-failed", "crash-loop", "outage",
		},
		next: []string{
			"{repair}  # finds the cause, and starts the Gateway",
			"{openclaw} gateway run 2>&1 | clawtriage explain  # a start in the foreground says why",
			"{go back}",
		},
	},
	{
		id:      Unknown,
		summary: "The record does not say why it failed.",
		who:     Agent,
		next: []string{
			"{check}  # measures the installation, which may show the cause",
			"{repair}  # if OpenClaw is down",
			"{go back}",
		},
	},
}
