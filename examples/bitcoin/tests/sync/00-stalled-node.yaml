apiVersion: kuttl.dev/v1beta1
kind: TestStep
commands:
  - script: python3 ../../stand-in/bitcoind.py --first-block 1000 --blocks-per-call 0 | kubectl apply -n $NAMESPACE -f -
---
apiVersion: bitcoin.example.com/v1alpha1
kind: BitcoinNode
metadata:
  name: example
spec:
  rpcSecret: bitcoin-rpc
  pollSeconds: 1
---
apiVersion: bitcoin.example.com/v1alpha1
kind: BlockExplorer
metadata:
  name: example
spec:
  node: example
  image: example.com/block-explorer:1.0
