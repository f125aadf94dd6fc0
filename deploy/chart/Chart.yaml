apiVersion: v2
name: podpool
description: Autoscaler for pools of worker pods
type: application
version: 0.3.0
appVersion: 0.3.0
# For the preStop sleep, which the kubelet does itself: the image has no shell.
kubeVersion: ">=1.30.0-0"
