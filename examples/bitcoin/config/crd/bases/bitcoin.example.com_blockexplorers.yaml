apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: blockexplorers.bitcoin.example.com
spec:
  group: bitcoin.example.com
  names:
    kind: BlockExplorer
    plural: blockexplorers
  scope: Namespaced
  versions:
    - name: v1alpha1
      served: true
      storage: true
      subresources:
        status: {}
      additionalPrinterColumns:
        - name: Node
          type: string
          jsonPath: .spec.node
        - name: Phase
          type: string
          jsonPath: .status.phase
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
              required: [node, image]
              properties:
                node:
                  description: The BitcoinNode, in this namespace, to wait for and connect to.
                  type: string
                  minLength: 1
                image:
                  type: string
            status:
              type: object
              x-kubernetes-preserve-unknown-fields: true
              properties:
                phase:
                  type: string
                  enum: [WaitingForNode, Deployed]
