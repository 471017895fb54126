- id: crdsmith-check
  name: crdsmith check
  description: Fails if a generated CRD, chart file or page is missing, stale or orphaned.
  entry: crdsmith check
  language: rust
  pass_filenames: false
  always_run: true
- id: crdsmith-generate
  name: crdsmith generate
  description: Brings every generated file up to date.
  entry: crdsmith generate
  language: rust
  pass_filenames: false
  always_run: true
