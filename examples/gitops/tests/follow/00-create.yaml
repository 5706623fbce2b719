apiVersion: kuttl.dev/v1beta1
kind: TestStep
commands:
  - script: ../../stand-in/repository.sh "$TMPDIR/settings" | kubectl apply -f -
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: by-hand
