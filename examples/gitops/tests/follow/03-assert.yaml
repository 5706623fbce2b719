apiVersion: v1
kind: ConfigMap
metadata:
  name: kube-root-ca.crt
  labels:
    original: "true"
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: shop
