# Add teams, administrators and guardrails here: see docs/policy.md.
# Until there are teams, the allowlists and switches alone decide.
version: 1
suspended:
  subjects: []
...
