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
          allow: [$gostd, golang.org/x/sys, linktest/cgo, linktest/internal/facts/machine]
        kernels:
          files: ["${base-path}/kernels/**", "!$test"]
          allow: [$gostd, golang.org/x/sys, gonum.org, linktest/kernels, linktest/cgo, linktest/results]
        sionfile:
          files: ["${base-path}/sionfile/**", "!$test"]
          list-mode: lax
          allow: [linktest/sionfile, linktest/results, linktest/internal/base]
          deny: [{pkg: linktest/, desc: sionfile knows results alone}]
        diagnose:
          files: ["${base-path}/diagnose/**", "!$test"]
          list-mode: lax
          allow: [linktest/diagnose, linktest/results, linktest/internal/facts, linktest/internal/base]
          deny: [{pkg: linktest/, desc: diagnose knows results alone}]
        pdfreport:
          files: ["${base-path}/pdfreport/**", "!$test"]
          list-mode: lax
          allow: [linktest/pdfreport, linktest/diagnose, linktest/results, linktest/internal/outcome, linktest/internal/facts, linktest/internal/base]
          deny: [{pkg: linktest/, desc: pdfreport knows results and diagnose alone}]
        worker:
          files: ["${base-path}/worker/**", "!$test"]
          list-mode: lax
          allow: [linktest/worker, linktest/kernels, linktest/cgo, linktest/sionfile, linktest/results, linktest/internal/run, linktest/internal/facts, linktest/internal/base]
          deny: [{pkg: linktest/, desc: a worker knows nothing of launching or reports}]
        outputs:
          files: ["!**/internal/base/keep/**", "!**/sionfile/**", "!**/launcher/internal/start/**"]
          list-mode: lax
          deny: [{pkg: github.com/google/renameio, desc: "outputs are made by internal/base/keep, which spares results"}]
        base:
          files: ["${base-path}/internal/base/**", "!$test"]
          list-mode: lax
          allow: [linktest/internal/base]
          deny: [{pkg: linktest/, desc: base knows nothing of linktest}]
        facts:
          files: ["${base-path}/internal/facts/**", "!$test"]
          list-mode: lax
          allow: [linktest/internal/facts, linktest/internal/base, linktest/results]
          deny: [{pkg: linktest/, desc: facts know results alone}]
        run:
          files: ["${base-path}/internal/run/**", "!$test"]
          list-mode: lax
          allow: [linktest/internal/run, linktest/internal/facts, linktest/internal/base, linktest/kernels, linktest/cgo, linktest/results]
          deny: [{pkg: linktest/, desc: what launcher and worker share stands below both}]
        outcome:
          files: ["${base-path}/internal/outcome/**", "!$test"]
          list-mode: lax
          allow: [linktest/internal/outcome, linktest/internal/facts, linktest/internal/base, linktest/diagnose, linktest/sionfile, linktest/results]
          deny: [{pkg: linktest/, desc: the outcome is read from files alone}]
  exclusions:
    presets: [std-error-handling]
formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [linktest]
run:
  allow-parallel-runners: true
