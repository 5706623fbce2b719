- hosts: localhost
  gather_facts: false
  collections: [kubernetes.core, operator_sdk.util]
  tasks:
    - k8s: &widget { api_version: "{{ group }}/v1", kind: Widget, name: w, namespace: "{{ ns }}" }
    - k8s_status: { <<: *widget, status: { nodes: [a, b], size: 2 }, conditions: [{ type: Up, status: true, reason: Fine }] }
      register: first
    - k8s_status: { <<: *widget, status: { nodes: [b] } }
      register: shrunk
    - k8s_status: { <<: *widget, status: { nodes: [b] }, replace_lists: true }
      register: lists_replaced
    - k8s_status: { <<: *widget, conditions: [{ type: Late, status: Unknown }, { type: Late, status: "False" }] }
      register: twice
    - k8s_status: { <<: *widget, status: { only: 1 }, replace: true }
      register: replaced
    - k8s_status: { <<: *widget, status: { only: 1 }, force: true }
      register: replaced_again
    - ignore_errors: true
      block:
        - k8s_status: { <<: *widget, name: missing, status: { a: 1 } }
          register: missing
        - k8s_status: { kind: ConfigMap, name: a, namespace: "{{ ns }}", status: { a: 1 } }
          register: no_subresource
        - k8s_status: { <<: *widget, conditions: [{ type: Up, status: true, reason: two words }] }
          register: bad_reason
    - k8s_event: &event
        name: e
        namespace: "{{ ns }}"
        reason: Seen
        message: text
        type: Normal
        source: { component: test }
        involvedObject: { apiVersion: "{{ group }}/v1", kind: Widget, name: w, namespace: "{{ ns }}" }
      register: event
    - k8s_event: *event
      register: repeated
    - k8s_event: { <<: *event, reason: Other }
      register: other
    - assert:
        that:
          - first.changed and first.result.status.conditions == [dict(type='Up', status='True', reason='Fine')]
          - not shrunk.changed and shrunk.result.status.nodes == ['a', 'b']
          - lists_replaced.changed and lists_replaced.result.status.nodes == ['b'] and lists_replaced.result.status.size == 2
          - twice.result.status.conditions[1:] == [dict(type='Late', status='False')]
          - replaced.changed and replaced.result[0].status == dict(only=1)
          - not replaced_again.changed and replaced_again.result.status == dict(only=1)
          - missing.msg == 'Failed to retrieve requested object' and missing.error.status == 404
          - no_subresource.msg == 'Resource v1.ConfigMap does not support the status subresource'
          - bad_reason.msg == 'The specified conditions failed to validate'
          - event.changed and event.result.count == 1 and event.result.involvedObject.uid == first.result.metadata.uid
          - repeated.result.count == 2 and repeated.result.firstTimestamp == event.result.firstTimestamp
          - other.result.count == 1
