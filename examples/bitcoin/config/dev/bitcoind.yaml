# Under `rolecall dev`, a stand-in plays the node.
apiVersion: kuttl.dev/v1beta1
kind: TestStep
commands:
  - script: python3 ../../stand-in/bitcoind.py | kubectl apply -n $NAMESPACE -f -
