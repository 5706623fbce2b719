apiVersion: bitcoin.example.com/v1alpha1
kind: BitcoinNode
metadata:
  name: example
status:
  blocks: 900000
  synced: true
---
apiVersion: bitcoin.example.com/v1alpha1
kind: BlockExplorer
metadata:
  name: example
status:
  phase: Deployed
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: example-explorer
status:
  readyReplicas: 1
