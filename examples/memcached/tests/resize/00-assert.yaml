apiVersion: cache.example.com/v1alpha1
kind: Memcached
metadata:
  name: example
status:
  state: Green
  pods: 2/2
  nodes: [simulated-node]
---
apiVersion: v1
kind: Service
metadata:
  name: example
spec:
  type: ClusterIP
  ports:
    - port: 11211
