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

    # Imports point one way: commands, workflows, their parts, the library.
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
        internal:
          list-mode: lax
          files: ["${config-path}/cmd/internal/**"]
          deny:
            - pkg: github.com/clawtriage/clawtriage/cmd/clawtriage
              desc: commands import the internal packages, never the reverse
        parts:
          list-mode: lax
          files:
            - "${config-path}/cmd/internal/**"
            - "!$test"
            - "!${config-path}/cmd/internal/auto/**"
            - "!${config-path}/cmd/internal/repair/**"
            - "!${config-path}/cmd/internal/shadow/**"
            - "!${config-path}/cmd/internal/triage/**"
            - "!${config-path}/cmd/internal/display/**"
          deny:
            - {pkg: github.com/clawtriage/clawtriage/cmd/internal/auto$, desc: workflows import their parts}
            - {pkg: github.com/clawtriage/clawtriage/cmd/internal/repair$, desc: workflows import their parts}
            - {pkg: github.com/clawtriage/clawtriage/cmd/internal/shadow$, desc: workflows import their parts}
            - {pkg: github.com/clawtriage/clawtriage/cmd/internal/triage$, desc: workflows import their parts}
        base:
          list-mode: lax
          files:
            - "${config-path}/cmd/internal/agent/**"
            - "${config-path}/cmd/internal/cause/**"
            - "${config-path}/cmd/internal/check/**"
            - "${config-path}/cmd/internal/guard/**"
            - "${config-path}/cmd/internal/host/**"
            - "${config-path}/cmd/internal/keeper/**"
            - "${config-path}/cmd/internal/openclaw/**"
            - "${config-path}/cmd/internal/sentinel/**"
            - "${config-path}/cmd/internal/shell/**"
            - "${config-path}/cmd/internal/textfile/**"
            - "!$test"
          deny:
            - {pkg: github.com/clawtriage/clawtriage/cmd/internal/home$, desc: the base knows nothing of what is stored}
            - {pkg: github.com/clawtriage/clawtriage/cmd/internal/incident$, desc: the base knows nothing of what is stored}
            - {pkg: github.com/clawtriage/clawtriage/cmd/internal/task$, desc: the base knows nothing of what is stored}

  exclusions:
    rules:
      - linters: [errcheck]
        text: 'Error return value of .*\.Close. is not checked'
