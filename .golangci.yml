version: "2"
linters:
  default: standard
  enable: [errorlint, misspell, nolintlint, unconvert]
  settings:
    errcheck:
      exclude-functions:
        # Closing what was only read cannot lose data.
        - (io/fs.File).Close
        - (*os.Root).Close
        - (*github.com/tf2nnpkg/tf2nnpkg/internal/files.Contents).Close
  exclusions:
    presets: [std-error-handling]
issues:
  max-same-issues: 0
  max-issues-per-linter: 0
