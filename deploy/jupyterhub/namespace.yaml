# The workers' own namespace. podpool's rights over pods and Secrets end at its edge.
apiVersion: v1
kind: Namespace
metadata:
  name: podpool-workers
  labels:
    pod-security.kubernetes.io/enforce: restricted
