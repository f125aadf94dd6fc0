# podpool job submit -f config/job-volcano.yaml --key resnet --dry-run
engine: volcano
namePrefix: train-
queue: default
priorityClass: batch-high
replicas: 4
minAvailable: 4 # all four pods start together, or none does
retries: 2
retryPolicy: application # one failed pod restarts them all
deadline: 12h
worker:
  image: example/trainer:1
  command: [python, train.py, --run, "$(JOB_KEY)"]
  cpu: 8 # the request is 7900m
  memory: 32G # the request is 31G
  gpu: 2
  devices: {vpc.amazonaws.com/efa: 1}
  shmSize: 8Gi
  ports: {rendezvous: 29500}
  serviceAccount: trainer
