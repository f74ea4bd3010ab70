version: "2"
run:
  build-tags: [outside]
linters:
  default: standard
  enable: [bodyclose, copyloopvar, durationcheck, errorlint, gocritic, misspell, nilnesserr, noctx, nolintlint, predeclared, revive, rowserrcheck, unconvert, unparam, usestdlibvars, usetesting, wastedassign]
  settings:
    errcheck:
      # Closing what was only read loses nothing, and nor does a failed print.
      exclude-functions:
        - (*os.File).Close
        - (io.Closer).Close
        - (io.ReadCloser).Close
        - (net.Listener).Close
        - (*database/sql.Rows).Close
        - (*github.com/schollz/progressbar/v3.ProgressBar).Close
        - fmt.Fprint
        - fmt.Fprintf
        - fmt.Fprintln
    revive:
      rules:
        - name: exported
        - name: package-comments
        - name: error-strings
        - name: error-naming
        - name: receiver-naming
        - name: unused-parameter
        - name: var-naming
formatters:
  enable: [gofmt]
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
