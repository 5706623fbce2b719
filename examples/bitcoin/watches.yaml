- group: bitcoin.example.com
  version: v1alpha1
  kind: BitcoinNode
  role: bitcoinnode
  reconcilePeriod: 10m
  # The role keeps its own condition. With `requeue_after`, one passing failure would stay in status until the node has synced.
  manageStatus: false
  # Run again as soon as the Secret changes.
  followReads: true

- group: bitcoin.example.com
  version: v1alpha1
  kind: BlockExplorer
  role: blockexplorer
  # Run again as soon as the node's status changes.
  followReads: true
