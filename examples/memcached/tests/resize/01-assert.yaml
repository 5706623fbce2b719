apiVersion: cache.example.com/v1alpha1
kind: Memcached
metadata:
  name: example
status:
  state: Green
  pods: 3/3
---
apiVersion: v1
kind: Service
metadata:
  name: example
spec:
  type: NodePort
  ports:
    - port: 11222
