# Outputs appear once the ready check has passed.
apiVersion: web.example.com/v1alpha1
kind: Site
metadata:
  name: shop
status:
  outputs:
    cacheMegabytes: 64
