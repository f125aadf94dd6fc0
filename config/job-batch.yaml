# podpool job submit -f config/job-batch.yaml --key district-7 --items 400 --wait
namePrefix: plan-
worker:
  image: busybox:1
  command: [sh, -c, 'echo "planning $JOB_KEY with $JOB_ITEMS items"']
  cpu: {request: 50m}
memory: {base: 32Mi, perItem: 50k}
deadline: 1h
retries: 2
ttlAfterFinished: 6h
