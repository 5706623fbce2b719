apiVersion: bitcoin.example.com/v1alpha1
kind: BlockExplorer
metadata:
  name: example
spec:
  node: example
  image: example.com/block-explorer:1.0
