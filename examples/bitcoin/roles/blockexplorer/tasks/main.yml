- name: Look at the node
  kubernetes.core.k8s_info:
    api_version: bitcoin.example.com/v1alpha1
    kind: BitcoinNode
    name: "{{ node }}"
    namespace: "{{ ansible_operator_meta.namespace }}"
  register: found

- name: Run the explorer once the node has caught up
  when: found.resources[0].status.synced | default(false)
  kubernetes.core.k8s:
    definition:
      apiVersion: apps/v1
      kind: Deployment
      metadata:
        name: "{{ ansible_operator_meta.name }}-explorer"
        namespace: "{{ ansible_operator_meta.namespace }}"
      spec:
        selector:
          matchLabels: &labels
            app.kubernetes.io/name: block-explorer
            app.kubernetes.io/instance: "{{ ansible_operator_meta.name }}"
        template:
          metadata:
            labels: *labels
          spec:
            containers:
              - name: explorer
                image: "{{ image }}"
                envFrom:
                  - prefix: rpc_
                    secretRef:
                      name: "{{ found.resources[0].spec.rpcSecret }}"
  register: deployment

# A node falls a block behind every few minutes. That does not stop an explorer which already runs.
- name: Report the phase
  when: deployment is not skipped or _bitcoin_example_com_blockexplorer.status.phase is not defined
  operator_sdk.util.k8s_status:
    api_version: bitcoin.example.com/v1alpha1
    kind: BlockExplorer
    name: "{{ ansible_operator_meta.name }}"
    namespace: "{{ ansible_operator_meta.namespace }}"
    status:
      phase: "{{ 'WaitingForNode' if deployment is skipped else 'Deployed' }}"
