apiVersion: web.example.com/v1alpha1
kind: Site
metadata:
  name: shop
spec:
  replicas: 2
