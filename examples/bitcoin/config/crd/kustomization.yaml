resources:
  - bases/bitcoin.example.com_bitcoinnodes.yaml
  - bases/bitcoin.example.com_blockexplorers.yaml
