apiVersion: bitcoin.example.com/v1alpha1
kind: BitcoinNode
metadata:
  name: example
status:
  blocks: 1000
  headers: 900000
  synced: false
---
apiVersion: bitcoin.example.com/v1alpha1
kind: BlockExplorer
metadata:
  name: example
status:
  phase: WaitingForNode
