apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: memcacheds.cache.example.com
spec:
  group: cache.example.com
  names:
    kind: Memcached
    plural: memcacheds
  scope: Namespaced
  versions:
    - name: v1alpha1
      served: true
      storage: true
      subresources:
        status: {}
      additionalPrinterColumns:
        - name: State
          type: string
          jsonPath: .status.state
        - name: Pods
          type: string
          jsonPath: .status.pods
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
              properties:
                size:
                  description: How many Pods to run.
                  type: integer
                  minimum: 1
                serviceType:
                  type: string
                  enum: [ClusterIP, NodePort, LoadBalancer]
                servicePort:
                  type: integer
                  minimum: 1
                  maximum: 65535
            status:
              type: object
              x-kubernetes-preserve-unknown-fields: true
              properties:
                state:
                  description: Red with no Pod ready, Green with all of them, else Yellow.
                  type: string
                  enum: [Red, Yellow, Green]
                pods:
                  description: Ready Pods out of those asked for, such as 2/3.
                  type: string
                nodes:
                  description: The nodes that have a ready Pod.
                  type: array
                  items:
                    type: string
