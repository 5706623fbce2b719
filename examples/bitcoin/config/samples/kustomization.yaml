resources:
  - bitcoin_v1alpha1_bitcoinnode.yaml
  - bitcoin_v1alpha1_blockexplorer.yaml
