apiVersion: kuttl.dev/v1beta1
kind: TestStep
commands:
  - script: python3 ../../stand-in/bitcoind.py --first-block 600000 | kubectl apply -n $NAMESPACE -f -
