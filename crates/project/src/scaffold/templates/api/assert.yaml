# The step passes once the cluster holds these fields.
apiVersion: v1
kind: ConfigMap
metadata:
  name: @NAME@-sample
data:
  message: Hello from @KIND@
---
apiVersion: @GROUP@/@VERSION@
kind: @KIND@
metadata:
  name: @NAME@-sample
status:
  observedGeneration: 1
