apiVersion: gitops.example.com/v1alpha1
kind: ConfigSource
metadata:
  name: example
status:
  configMaps: [features, shop]
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: shop
data:
  currency: EUR
  greeting: "Hello, {{ customer }}"
