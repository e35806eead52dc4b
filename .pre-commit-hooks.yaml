- id: wafsim-gate
  name: wafsim gate
  description: Refuse a change of WAF rules that costs more, blocks honest users or misses attacks.
  entry: wafsim gate
  args: [--baseline, "git:HEAD"]
  language: python
  files: '\.(conf|data|lua|txt|ya?ml|json)$|(^|/)wafsim\.toml$'
  pass_filenames: false
