apiVersion: @GROUP@/@VERSION@
kind: @KIND@
metadata:
  name: @NAME@-sample
spec:
  message: Hello from @KIND@
