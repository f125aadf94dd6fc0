# A claim serves one namespace, and a volume one claim. So the share that holds the homes is
# declared twice. First for the workers:
apiVersion: v1
kind: PersistentVolume
metadata:
  name: homes-for-workers
spec:
  nfs: {server: nfs.example, path: /homes}
  accessModes: [ReadWriteMany]
  capacity: {storage: 1Ti}
  persistentVolumeReclaimPolicy: Retain
  claimRef: {namespace: podpool-workers, name: homes}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: homes
  namespace: podpool-workers
spec:
  volumeName: homes-for-workers
  storageClassName: ""
  accessModes: [ReadWriteMany]
  resources:
    requests: {storage: 1Ti}
---
# Then for the notebooks, if the hub has no such claim yet. `jhub` is the hub's namespace.
apiVersion: v1
kind: PersistentVolume
metadata:
  name: homes-for-notebooks
spec:
  nfs: {server: nfs.example, path: /homes}
  accessModes: [ReadWriteMany]
  capacity: {storage: 1Ti}
  persistentVolumeReclaimPolicy: Retain
  claimRef: {namespace: jhub, name: homes}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: homes
  namespace: jhub
spec:
  volumeName: homes-for-notebooks
  storageClassName: ""
  accessModes: [ReadWriteMany]
  resources:
    requests: {storage: 1Ti}
