# podpool run -j config/run.yaml
name: smoke
image: busybox:1
workers_num: 4 # tasks at a time
multiply: 2 # the whole list, twice
timeout: 1m # for each task
worker:
  cpu: {request: 50m}
  memory: 64Mi
tasks:
  - uname -a
  - echo "hello from $POD_NAME"
  - for i in 1 2 3; do echo "step $i"; sleep 0.2; done
