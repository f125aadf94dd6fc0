# Parsl blocks as processes on this machine: no cluster needed.
backend: local
auth:
  tokens:
    - {file: parsl.token}
pools:
  parsl:
    mode: blocks
    max: 4
    worker:
      namePrefix: parsl-
