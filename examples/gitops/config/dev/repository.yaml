# Under `rolecall dev`, the sample follows a local repository.
apiVersion: kuttl.dev/v1beta1
kind: TestStep
commands:
  - script: ../../stand-in/repository.sh "$TMPDIR/settings" | kubectl apply -n $NAMESPACE -f -
