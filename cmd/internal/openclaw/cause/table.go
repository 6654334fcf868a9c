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
	codes  []string // codes that name this cause
	hints  []string // phrases that count when nothing above matched anywhere
	unless []string // phrases that void the hints beside them
	phases []string // codes that count only when no text says more

	updateOnly bool // it cannot be why a Gateway is down

	next     []string // see Install.expand for the {names}
	remedies []Remedy
}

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
		},
		updateOnly: true,
		next: []string{
			"{openclaw} backup create --verify",
			"{install target}  # install once without the updater",
			"{openclaw} doctor --fix",
			"{openclaw} gateway restart",
			"{openclaw} gateway status --deep  # check the version and health",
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
			`df -h "${TMPDIR:-/tmp}" ~ {root or nothing}  # find the full disk`,
			"# Free some space, or point TMPDIR at a disk with room. Only you can choose what to delete.",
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
			"NODE_OPTIONS=--max-old-space-size=4096 {openclaw} update repair  # if the host has 4 GiB to spare",
			"# Otherwise add memory or swap, or raise the memory limit of the service or container.",
			"{retry}",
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
		},
		hints: []string{
			"schema*this build supports", "schema*build supports", "schema*target supports", "schema*supports only",
			"schema*supports up to", "schema*cannot open",
		},
		unless: []string{"migrat"},
		next: []string{
			"{openclaw} --version",
			"which -a openclaw  # look for a second, older install",
			"# Run a build at least as new as the one that wrote the state, or restore a verified backup.",
			"# Never edit schema markers or replace the database.",
		},
	},
	{
		id:      NodeUnsupported,
		summary: "Node is missing, or is a version that OpenClaw does not support.",
		who:     Person,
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
		},
		codes: []string{"node-runtime-*", "preflight-node-runtime-incompatible"},
		next: []string{
			"node --version",
			"# Install a Node that OpenClaw supports, and select it for the Gateway service as well as for your shell.",
			"{openclaw} gateway status --deep  # shows the Node that the service runs",
			"{retry by launcher}",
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
			"{openclaw} gateway stop",
			"# Copy the damaged database with its -wal and -shm files before anything else touches it.",
			"{openclaw} doctor --lint --json  # names the database and its repair",
			"# Use the repair that Doctor names, or restore a verified backup.",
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
		hints:  []string{"errno -39", "errno -66", "errno -4082"},
		phases: []string{"npm exit 217", "npm exit 190", "npm exit 4294963214"},
		next: []string{
			"{openclaw} update status --json  # make sure that no update is running",
			"{list leftovers}  # look for leftover .openclaw folders",
			"# Move a leftover folder aside. If a file is busy, stop the Gateway through its service.",
			"{retry}",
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
		codes:  []string{"global-install-permission-denied"},
		hints:  []string{"permission denied", "access is denied", "not writable", "no write access", "errno -13"},
		unless: []string{"publickey", "schtasks", "systemctl", "launchctl"},
		phases: []string{"npm exit 243"},
		next: []string{
			"{list owners}  # see who owns the install",
			"# Have the owner grant write access to the one folder named, or install under a prefix that you own.",
			"# Do not run the updater with sudo or chown a shared prefix recursively. In a container, redeploy the image.",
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
			"{openclaw} gateway status --deep  # names the listener and its version",
			"{openclaw} gateway restart  # only if the listener is a stale Gateway",
			"# If it is the new, healthy Gateway, do nothing. If it is another program, stop it or change gateway.port.",
		},
		remedies: []Remedy{GatewayRestart},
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
		},
		hints: []string{
			"failed to connect to bus", "failed to connect to user scope bus", "user-bus-unavailable",
			"systemctl --user unavailable", "interactive authentication required", "schtasks*access is denied",
			"launchctl*permission denied", "systemctl*access denied", "handoff failed", "managed update handoff",
			"managed handoff", "managed-service handoff", "failed to stop managed gateway",
			"service inspection is unavailable", "service definition changed", "service still points outside",
		},
		next: []string{
			"{openclaw} gateway status --deep  # shows who owns the service",
			"# Run the next commands as the service account, in a shell that the Gateway did not start. Do not bypass the refusal.",
			"{openclaw} update repair  # finishes a handoff that was left open",
			"{retry}",
		},
	},
	{
		id:      StateLocked,
		summary: "Another process holds a lock or lease on OpenClaw's state.",
		who:     Mixed,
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
		},
		codes: []string{"update-ledger-busy"},
		hints: []string{
			"lifecycle lock", "lease is active", "active*lease", "elocked", "exclusive state ownership is unavailable",
			"could not enter maintenance",
		},
		next: []string{
			"{openclaw} update status --json  # see whether an update is still running",
			"{openclaw} gateway status --deep",
			"# Wait for the holder, or stop it through its service. Never delete a lock file or a lease row.",
			"{openclaw} update repair",
		},
		remedies: []Remedy{UpdateRepair},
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
		},
		codes: []string{"target-native-unsupported"},
		next: []string{
			"{install without optional}  # skips optional native dependencies",
			"{openclaw} doctor --fix",
			"# If it still fails, install Python, make and a C++ compiler, or wait for a release with a prebuilt binary.",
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
		},
		codes: []string{
			"dirty", "no-upstream", "no-upstream-sha", "tracked-upstream-invalid", "rollback-checkout-dirty",
		},
		updateOnly: true,
		next: []string{
			"{git} status --short --branch",
			"# Commit or stash your changes, and check out a branch that has an upstream. Discard nothing.",
			"{retry}",
		},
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
		},
		codes: []string{"target-metadata-preflight", "target-registry-*", "fetch-failed", "preflight-remote-failed"},
		hints: []string{
			"econnrefused", "econnreset", "connect etimedout", "read etimedout", "socket hang up", "fetch failed",
			"und_err_", "connectionrefused", "network is unreachable", "e401", "e403", "e404", "eneedauth", "etarget",
			"notarget", "no matching version", "no version matching", "err_pnpm_fetch_", "404 not found",
			"403 forbidden", "502 bad gateway", "503 service unavailable", "get http* - 40", "get http* - 50",
		},
		// The Gateway's own port is no source, and a plugin with no release is the plugin's fault.
		unless: []string{
			"ws://", "18789", "readyz", "healthz", "startupz", "probe", "canary", "gateway health", "gateway restart",
			"gateway verification", "plugin",
		},
		phases:     []string{"git fetch*", "git-fetch*", "git clone*"},
		updateOnly: true,
		next: []string{
			"{ask source}  # see whether the source answers now",
			"# If it does not, check the network, proxy, registry address and credentials.",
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
		},
		phases: []string{
			"build-failed", "deps-install-failed", "ui-build-failed", "ui-assets-missing", "preflight-no-good-commit",
			"pnpm-corepack-*", "pnpm-npm-bootstrap-failed", "preferred-manager-unavailable", "build", "ui:build*",
			"ui build*", "ui-build", "deps install*", "deps-install*", "preflight build*", "preflight deps*",
			"preflight lint*",
		},
		updateOnly: true,
		next: []string{
			"{pnpm} --version  # must match packageManager in package.json",
			"{pnpm} install --frozen-lockfile",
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
			"openclaw.mjs: not found",
		},
		codes: []string{"doctor-entry-missing"},
		hints: []string{
			"imported from", "require stack", "requirestack", "finalizeresolution", "does not provide an export named",
			"err_package_path_not_exported",
		},
		next: []string{
			"{openclaw} gateway restart  # enough if the Gateway is older than the install",
			"{reinstall}  # if the file is really gone",
			"{openclaw} doctor --fix",
		},
		remedies: []Remedy{GatewayRestart, Reinstall, DoctorFix},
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
		},
		updateOnly: true,
		next: []string{
			"{openclaw} update status --json  # wait until the updater has exited",
			"{openclaw} update repair",
			"{retry slowly}",
		},
		remedies: []Remedy{UpdateRepair},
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
			"failed to parse config", "legacy config keys", "legacy config entries", "missing env var",
			"gateway start blocked", "refusing to bind gateway",
		},
		codes: []string{"invalid-config", "post-plugin-doctor-invalid-config", "repair-requires-config-change"},
		hints: []string{
			"invalid input", "invalid option", "must not have additional propert", "must have required property",
			"gateway.mode", "gateway.auth", "core/doctor/security", "core/doctor/gateway-config",
			"core/doctor/gateway-auth", "dmpolicy", "grouppolicy", "unknown channel id",
		},
		unless: []string{"connect params"}, // a client and a Gateway of different versions
		next: []string{
			"{openclaw} config validate  # names the settings at fault",
			"# Copy openclaw.json first: Doctor drops its comments. Security settings are for you to choose.",
			"{openclaw} doctor --fix",
			"{openclaw} config validate  # correct by hand what is left",
			"{retry}",
		},
		remedies: []Remedy{DoctorFix},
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
		},
		hints: []string{
			"migration is pending", "migration pending", "pending*migration", "state migration", "startup migration",
			"schema migration", "legacy state", "legacy session", "session import", "uses schema version",
			"older schema", "schema*older than", "to migrate",
		},
		next: []string{
			"{openclaw} backup create --verify",
			"{openclaw} gateway stop",
			"{openclaw} doctor --fix",
			"{openclaw} gateway start",
			"# If Doctor reports conflicting legacy data, choose which to keep. Never put an older version back on migrated state.",
		},
		remedies: []Remedy{DoctorFix, GatewayRestart},
	},
	{
		id:      PluginFailure,
		summary: "A plugin could not be updated or loaded.",
		who:     Mixed,
		says: []string{
			"plugin load fail", "plugin load error", "plugin*failed to load", "failed to load plugin", "plugin failed",
			"plugin verification failed", "capability consent", "capability_consent", "capability-consent",
			"plugin install payload missing", "plugin updates could not complete",
		},
		codes: []string{
			"plugin-*", "required-plugin-unavailable", "unowned-plugin-payload", "integrity-drift",
			"capability-consent-required",
		},
		hints: []string{
			saysPlugin, `plugin "`, "plugin '", "plugin not found", "plugin*unavailable", "plugin*is missing",
			"plugin*not installed", "plugin*requires", "failed to*plugin", "cannot*plugin", "plugin errors",
			"plugin convergence", "plugin dependency", "plugin registry", "plugin*snapshot inventory",
		},
		phases: []string{"post-update-plugins", "post-plugin-*", "convergence-failed", "finalize:plugins"},
		next: []string{
			"{openclaw} plugins doctor",
			"{openclaw} update repair",
			"# If the plugin has no release for this version, wait for one. Disabling it or granting it rights is for you to decide.",
		},
		remedies: []Remedy{UpdateRepair},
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
			"{openclaw} update status --json",
			"{retry}",
		},
		remedies: []Remedy{UpdateRepair},
	},
	{
		id:      RestartUnhealthy,
		summary: "The Gateway is not healthy, and the record does not say why.",
		who:     Agent,
		hints: []string{
			"did not become healthy", "did not become ready", "gateway restart failed", "gateway restart timed out",
			"service stayed stopped", "gateway version mismatch", "gateway build mismatch",
			"did not report running after restart",
		},
		phases: []string{
			"restart-unhealthy", "restart-failed", "restart-revision-*", "readyz-unhealthy", "service-not-running",
			"version-mismatch", "build-id-mismatch", "channel-errors", "gateway-probe-failed", "crash-loop", "outage",
		},
		next: []string{
			"{openclaw} gateway status --deep  # it may still be starting, and this names its log",
			"{openclaw} doctor --fix",
			"{openclaw} gateway restart",
		},
		remedies: []Remedy{DoctorFix, GatewayRestart},
	},
	{
		id:      Unknown,
		summary: "The record does not say why it failed.",
		who:     Agent,
		next: []string{
			"{openclaw} update status --json",
			"{openclaw} doctor --lint --json",
			"# Read the newest update log in the logs folder of the state directory.",
		},
	},
}
