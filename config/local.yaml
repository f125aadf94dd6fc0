# Workers as processes on this machine: no cluster needed. `./dev demo` runs this file.
backend: local
pools:
  demo:
    max: 10
    worker:
      command:
        - sh
        - -c
        - echo "$(POD_NAME) is up at $(POD_IP) with pid $$$$"; exec sleep 86400
