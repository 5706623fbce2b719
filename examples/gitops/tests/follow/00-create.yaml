apiVersion: kuttl.dev/v1beta1
kind: TestStep
commands:
  - script: ../../stand-in/repository.sh "$TMPDIR/settings" | kubectl apply -n $NAMESPACE -f -
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: by-hand
