version: "2"
linters:
  default: standard
  enable: [bodyclose, copyloopvar, depguard, errorlint, gocritic, misspell, nilerr, nolintlint, revive, unconvert, usetesting]
  settings:
    nolintlint: {require-explanation: true, require-specific: true}
    errcheck:
      exclude-functions: [fmt.Fprint, fmt.Fprintf, fmt.Fprintln]
    depguard:
      rules:
        outputs:
          files: ["!**/internal/base/keep/**", "!**/sionfile/**", "!**/launcher/internal/start/**"]
          list-mode: lax
          deny: [{pkg: github.com/google/renameio, desc: "outputs are made by internal/base/keep, which spares results"}]
  exclusions:
    presets: [std-error-handling]
formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [linktest]
run:
  allow-parallel-runners: true
