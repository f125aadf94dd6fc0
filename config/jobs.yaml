# podpool serve --config config/jobs.yaml
# curl -X PUT localhost:8780/v1/jobs/plan/district-7 -d '{"items": 400}'
auth: {disabled: true} # for a trial on one machine; otherwise list `tokens`
jobs:
  plan:
    worker:
      image: busybox:1
      command: [echo, planning, "$(JOB_KEY)"]
    memory: {base: 32Mi, perItem: 50k}
    deadline: 1h
