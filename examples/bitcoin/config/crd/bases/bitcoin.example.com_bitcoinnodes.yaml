apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: bitcoinnodes.bitcoin.example.com
spec:
  group: bitcoin.example.com
  names:
    kind: BitcoinNode
    plural: bitcoinnodes
  scope: Namespaced
  versions:
    - name: v1alpha1
      served: true
      storage: true
      subresources:
        status: {}
      additionalPrinterColumns:
        - name: Blocks
          type: integer
          jsonPath: .status.blocks
        - name: Headers
          type: integer
          jsonPath: .status.headers
        - name: Synced
          type: boolean
          jsonPath: .status.synced
        - name: Age
          type: date
          jsonPath: .metadata.creationTimestamp
      schema:
        openAPIV3Schema:
          type: object
          required: [spec]
          properties:
            spec:
              type: object
              required: [rpcSecret]
              properties:
                rpcSecret:
                  description: A Secret with the url, username and password of the node's JSON-RPC endpoint.
                  type: string
                  minLength: 1
                pollSeconds:
                  description: How often to ask while the node is catching up.
                  type: integer
                  minimum: 1
            status:
              type: object
              x-kubernetes-preserve-unknown-fields: true
              properties:
                blocks:
                  description: How many blocks the node has checked.
                  type: integer
                headers:
                  description: How many blocks it knows of.
                  type: integer
                synced:
                  type: boolean
