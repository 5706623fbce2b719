apiVersion: v1
kind: ConfigMap
metadata:
  name: features
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: by-hand
