version: "2"
linters:
  default: standard
  enable: [copyloopvar, errorlint, gocritic, intrange, misspell, modernize, nilerr, nolintlint, revive, unconvert, unparam, usetesting]
  settings:
    misspell:
      mode: restricted # comments only: tests misspell commands on purpose
  exclusions:
    generated: lax
    presets: [std-error-handling, comments]
formatters:
  enable: [gofmt]
