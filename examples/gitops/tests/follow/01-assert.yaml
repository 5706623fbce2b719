# Without pruning, what git lacks stays.
apiVersion: gitops.example.com/v1alpha1
kind: ConfigSource
metadata:
  name: example
status:
  branch: next
  configMaps: [shop]
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: shop
data:
  currency: CHF
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: features
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: by-hand
