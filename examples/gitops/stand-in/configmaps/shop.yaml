apiVersion: v1
kind: ConfigMap
metadata:
  name: shop
data:
  currency: EUR
  greeting: "Hello, {{ customer }}"
