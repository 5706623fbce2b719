apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: @PLURAL@.@GROUP@
spec:
  group: @GROUP@
  scope: Namespaced
  names:
    kind: @KIND@
    listKind: @KIND@List
    singular: @NAME@
    plural: @PLURAL@
  versions:
  - name: @VERSION@
    served: true
    storage: true
    subresources:
      status: {}
    additionalPrinterColumns:
    - name: Ready
      type: string
      jsonPath: .status.conditions[?(@.type=="Ready")].status
    - name: Age
      type: date
      jsonPath: .metadata.creationTimestamp
    schema:
      openAPIV3Schema:
        type: object
        properties:
          spec:
            type: object
            x-kubernetes-preserve-unknown-fields: true
            properties:
              message:
                description: The text to keep in a ConfigMap.
                type: string
          status:
            type: object
            x-kubernetes-preserve-unknown-fields: true
