apiVersion: web.example.com/v1alpha1
kind: Site
metadata:
  name: shop
status:
  outputs:
    cacheMegabytes: 128
