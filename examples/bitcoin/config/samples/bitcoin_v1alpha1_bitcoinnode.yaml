apiVersion: bitcoin.example.com/v1alpha1
kind: BitcoinNode
metadata:
  name: example
spec:
  rpcSecret: bitcoin-rpc
  pollSeconds: 1
