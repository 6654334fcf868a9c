version: "2"

run:
  build-tags: [crash, real]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0

linters:
  default: standard
  enable:
    - bodyclose
    - depguard
    - durationcheck
    - errorlint
    - nolintlint
    - revive
    - rowserrcheck
    - unconvert

  settings:
    errcheck:
      exclude-functions: [fmt.Fprint, fmt.Fprintf, fmt.Fprintln]

    errorlint:
      # %v is how a cause is kept out of the error chain on purpose.
      errorf: false

    nolintlint:
      require-explanation: true
      require-specific: true

    revive:
      rules:
        - name: context-as-argument
          arguments:
            - allowTypesBefore: "*testing.T,testing.TB"
        - name: context-keys-type
        - name: dot-imports
        - name: error-naming
        - name: error-return
        - name: errorf
        - name: identical-branches
        - name: indent-error-flow
        - name: package-comments
        - name: receiver-naming
        - name: superfluous-else
        - name: time-equal
        - name: unconditional-recursion
        - name: var-naming
        - name: waitgroup-by-value

    depguard:
      rules:
        fsm-is-pure:
          list-mode: strict
          files: ["${config-path}/fsm/**", "!$test"]
          allow: [cmp, errors, fmt, iter, maps, slices, sort, strconv, strings, unicode]
        library:
          list-mode: lax
          files:
            - "${config-path}/boot/**"
            - "${config-path}/claims/**"
            - "${config-path}/fsm/**"
            - "${config-path}/queue/**"
            - "${config-path}/redact/**"
          deny:
            - pkg: github.com/clawtriage/clawtriage/cmd
              desc: the library knows nothing of the program
        # The layers of docs/internals/architecture.md. A folder may import its own tree, the
        # layers with a lower number, and only the named folders of its own layer.
        layer-0-sys:
          list-mode: lax
          files: ["${config-path}/cmd/internal/sys/**", "!$test"]
          deny: &program
            - {pkg: github.com/clawtriage/clawtriage/cmd/, desc: it breaks the layers in docs/internals/architecture.md}
          allow: [&sys github.com/clawtriage/clawtriage/cmd/internal/sys]
        layer-1-openclaw:
          list-mode: lax
          files: ["${config-path}/cmd/internal/openclaw/**", "!$test"]
          deny: *program
          allow: [*sys, &openclaw github.com/clawtriage/clawtriage/cmd/internal/openclaw]
        layer-2-agent:
          list-mode: lax
          files: ["${config-path}/cmd/internal/agent/**", "!$test"]
          deny: *program
          allow: [*sys, *openclaw, &agent github.com/clawtriage/clawtriage/cmd/internal/agent]
        layer-3-config:
          list-mode: lax
          files: ["${config-path}/cmd/internal/config/**", "!$test"]
          deny: *program
          allow: [*sys, *openclaw, *agent, &config github.com/clawtriage/clawtriage/cmd/internal/config]
        layer-3-home:
          list-mode: lax
          files: ["${config-path}/cmd/internal/home/**", "!$test"]
          deny: *program
          allow: [*sys, *openclaw, *agent, *config, &home github.com/clawtriage/clawtriage/cmd/internal/home]
        layer-3-snapshot:
          list-mode: lax
          files: ["${config-path}/cmd/internal/snapshot/**", "!$test"]
          deny: *program
          allow: [*sys, *openclaw, *config, *home, &snapshot github.com/clawtriage/clawtriage/cmd/internal/snapshot]
        layer-4-change:
          list-mode: lax
          files: ["${config-path}/cmd/internal/change/**", "!$test"]
          deny: *program
          allow: [*sys, *openclaw, *config, *home, *snapshot, &change github.com/clawtriage/clawtriage/cmd/internal/change]
        layer-5-incident:
          list-mode: lax
          files: ["${config-path}/cmd/internal/incident/**", "!$test"]
          deny: *program
          allow: [
            *sys, *openclaw, *agent, *config, *home, *snapshot, *change,
            &event github.com/clawtriage/clawtriage/cmd/internal/event,
            &incident github.com/clawtriage/clawtriage/cmd/internal/incident,
          ]
        layer-5-update:
          list-mode: lax
          files: ["${config-path}/cmd/internal/update/**", "!$test"]
          deny: *program
          allow: [
            *sys, *openclaw, *config, *home, *snapshot, *change, *incident, *event,
            &update github.com/clawtriage/clawtriage/cmd/internal/update,
          ]
        layer-5-task:
          list-mode: lax
          files: ["${config-path}/cmd/internal/task/**", "!$test"]
          deny: *program
          allow: [
            *sys, *openclaw, *agent, *config, *home, *snapshot, *event,
            &task github.com/clawtriage/clawtriage/cmd/internal/task,
          ]
        layer-5-event:
          list-mode: lax
          files: ["${config-path}/cmd/internal/event/**", "!$test"]
          deny: *program
          allow: [*sys, *openclaw, *agent, *config, *home, *snapshot, *incident, *event]
        layer-6-gateway:
          list-mode: lax
          files: ["${config-path}/cmd/internal/gateway/**", "!$test"]
          deny: *program
          allow: [
            *sys, *openclaw, *agent, *config, *home, *snapshot, *change, *incident, *update, *task, *event,
            &gateway github.com/clawtriage/clawtriage/cmd/internal/gateway,
          ]
        layer-7-notify:
          list-mode: lax
          files: ["${config-path}/cmd/internal/notify/**", "!$test"]
          deny: *program
          allow: [
            *sys, *openclaw, *agent, *config, *home, *snapshot, *change, *incident, *update, *task, *event,
            *gateway,
            &notify github.com/clawtriage/clawtriage/cmd/internal/notify,
          ]
        layer-8-daemon:
          list-mode: lax
          files: ["${config-path}/cmd/internal/daemon/**", "!$test"]
          deny: *program
          allow: [
            *sys, *openclaw, *agent, *config, *home, *snapshot, *change, *incident, *update, *task, *event,
            *gateway, *notify,
            &daemon github.com/clawtriage/clawtriage/cmd/internal/daemon,
          ]
        layer-9-setup:
          list-mode: lax
          files: ["${config-path}/cmd/internal/setup/**", "!$test"]
          deny: *program
          allow: [
            *sys, *openclaw, *agent, *config, *home, *snapshot, *change, *incident, *update, *task, *event,
            *gateway, *notify, *daemon,
            &setup github.com/clawtriage/clawtriage/cmd/internal/setup,
          ]
        layer-9-cli:
          list-mode: lax
          files: ["${config-path}/cmd/internal/cli/**", "!$test"]
          deny: *program
          allow: [
            *sys, *openclaw, *agent, *config, *home, *snapshot, *change, *incident, *update, *task, *event,
            *gateway, *notify, *daemon,
            &cli github.com/clawtriage/clawtriage/cmd/internal/cli,
          ]

  exclusions:
    rules:
      - linters: [errcheck]
        text: 'Error return value of .*\.Close. is not checked'
