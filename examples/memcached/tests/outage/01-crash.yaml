apiVersion: kuttl.dev/v1beta1
kind: TestStep
commands:
  - command: kubectl annotate namespace $NAMESPACE rolecall.dev/simulate=fail
