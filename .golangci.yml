version: "2"
linters:
  default: standard
  enable: [bodyclose, copyloopvar, depguard, errorlint, gocritic, misspell, nilerr, nolintlint, revive, unconvert, usetesting]
  settings:
    nolintlint: {require-explanation: true, require-specific: true}
    errcheck:
      exclude-functions: [fmt.Fprint, fmt.Fprintf, fmt.Fprintln]
    depguard:
      # Who may import whom; docs/architecture.md has the same table.
      rules:
        results:
          files: ["${base-path}/results/**", "!$test"]
          allow: [$gostd, gonum.org]
        cgo:
          files: ["${base-path}/cgo/**", "!$test"]
          allow: [$gostd, golang.org/x/sys, linktest/cgo, linktest/internal/machine]
        kernels:
          files: ["${base-path}/kernels/**", "!$test"]
          allow: [$gostd, golang.org/x/sys, gonum.org, linktest/kernels, linktest/cgo, linktest/results]
        sionfile:
          files: ["${base-path}/sionfile/**", "!$test"]
          list-mode: lax
          allow: [linktest/sionfile, linktest/results, linktest/internal]
          deny: [{pkg: linktest/, desc: sionfile knows results alone}]
        diagnose:
          files: ["${base-path}/diagnose/**", "!$test"]
          list-mode: lax
          allow: [linktest/diagnose, linktest/results, linktest/internal]
          deny: [{pkg: linktest/, desc: diagnose knows results alone}]
        pdfreport:
          files: ["${base-path}/pdfreport/**", "!$test"]
          list-mode: lax
          allow: [linktest/pdfreport, linktest/diagnose, linktest/results, linktest/internal]
          deny: [{pkg: linktest/, desc: pdfreport knows results and diagnose alone}]
        worker:
          files: ["${base-path}/worker/**", "!$test"]
          list-mode: lax
          allow: [linktest/worker, linktest/kernels, linktest/cgo, linktest/sionfile, linktest/results, linktest/internal]
          deny: [{pkg: linktest/, desc: a worker knows nothing of launching or reports}]
        outputs:
          files: ["!**/internal/keep/**", "!**/sionfile/**", "!**/launcher/internal/start/**"]
          list-mode: lax
          deny: [{pkg: github.com/google/renameio, desc: "outputs are made by internal/keep, which spares results"}]
        internal:
          files: ["${base-path}/internal/**", "!$test"]
          list-mode: lax
          deny:
            - {pkg: linktest/launcher, desc: shared code stands below the launcher}
            - {pkg: linktest/worker, desc: shared code stands below the worker}
  exclusions:
    presets: [std-error-handling]
formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [linktest]
run:
  allow-parallel-runners: true
