apiVersion: kuttl.dev/v1beta1
kind: TestStep
delete:
  - apiVersion: web.example.com/v1alpha1
    kind: Site
    name: shop
