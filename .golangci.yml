version: "2"

linters:
  default: standard
  enable:
    - copyloopvar
    - errorlint
    - gocritic
    - intrange
    - lll
    - misspell
    - nilerr
    - revive
    - unconvert
    - unparam
    - usetesting
    - wastedassign
  settings:
    lll:
      line-length: 120
      tab-width: 4
    misspell:
      mode: restricted
    staticcheck:
      dot-import-whitelist:
        - github.com/mmcloughlin/avo/build
        - github.com/mmcloughlin/avo/operand
  exclusions:
    rules:
      # A struct's tag cannot be broken, and tests hold tables of cases.
      - source: '`\w+:"'
        linters: [lll]
      - path: _test\.go
        linters: [lll]
      # The functions in a table of cases have the table's type, whether or not they can fail.
      - path: _test\.go
        linters: [unparam]
        text: '\$\d+ - result \d \(error\) is always nil'
      # avo's instructions read as assembly only when they are dot-imported.
      - path: kernelgen/
        linters: [revive]
        text: dot-imports

formatters:
  enable:
    - gofmt
    - gci
  settings:
    gci:
      sections: [standard, default, localmodule]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
