apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: configsources.gitops.example.com
spec:
  group: gitops.example.com
  names:
    kind: ConfigSource
    plural: configsources
  scope: Namespaced
  versions:
    - name: v1alpha1
      served: true
      storage: true
      subresources:
        status: {}
      additionalPrinterColumns:
        - name: Branch
          type: string
          jsonPath: .status.branch
        - name: Commit
          type: string
          jsonPath: .status.commit
        - name: ConfigMaps
          type: string
          jsonPath: .status.configMaps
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
              required: [url]
              properties:
                url:
                  description: The git repository.
                  type: string
                  pattern: ^[^-]
                branch:
                  type: string
                  pattern: ^[^-]
                folder:
                  description: The repository's folder that holds the ConfigMaps.
                  type: string
                  pattern: ^[\w-][\w.-]*(/[\w-][\w.-]*)*$
                prune:
                  description: Delete the namespace's ConfigMaps that are not in the folder.
                  type: boolean
            status:
              type: object
              x-kubernetes-preserve-unknown-fields: true
              properties:
                branch:
                  type: string
                commit:
                  description: The first digits of the commit that was applied.
                  type: string
                configMaps:
                  description: The names of the ConfigMaps in that commit.
                  type: array
                  items:
                    type: string
