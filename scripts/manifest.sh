#!/usr/bin/env bash
# Prints the chart's plain form: scripts/manifest.sh >deploy/podpool.yaml
set -euo pipefail
cd "$(dirname "$0")/.."

cat <<'END'
# podpool with the Dask example's pool, made from the chart by scripts/manifest.sh. Set the image, then:
#   kubectl create secret generic podpool-token --from-literal=token="$(openssl rand -hex 20)"
#   kubectl apply -f podpool.yaml
# A pool's name is in two places: the ConfigMap, and the Role's podpool-state-NAME.
END
helm template podpool deploy/chart --kube-version 1.34.0 --values deploy/dask/values.yaml \
  --set auth.existingSecret=podpool-token | sed '/^# Source: /d; /^$/d'
