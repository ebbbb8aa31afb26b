- id: tracelint
  name: tracelint
  description: Lint changed agent traces, and all of them when the contract, rules or settings change.
  entry: tracelint check --changed
  language: python
  files: (?i)\.(json|jsonl|ndjson|eval|binpb|pb|log|gz|ya?ml|toml)$
  always_run: true
  require_serial: true
