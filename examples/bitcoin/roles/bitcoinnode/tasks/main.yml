- name: Read the node's address and credentials
  kubernetes.core.k8s_info:
    kind: Secret
    name: "{{ rpc_secret }}"
    namespace: "{{ ansible_operator_meta.namespace }}"
  register: secret
  no_log: true

- name: Make sure that there are some
  ansible.builtin.assert:
    that: secret.resources | length > 0
    fail_msg: There is no Secret named {{ rpc_secret }}
    quiet: true

- name: Ask the node how far it is
  ansible.builtin.uri:
    url: "{{ secret.resources[0].data.url | b64decode }}"
    url_username: "{{ secret.resources[0].data.username | b64decode }}"
    url_password: "{{ secret.resources[0].data.password | b64decode }}"
    force_basic_auth: true
    use_proxy: false
    method: POST
    body_format: json
    body: {jsonrpc: "1.0", id: operator, method: getblockchaininfo, params: []}
  register: answer

- name: Decide whether it has caught up
  ansible.builtin.set_fact:
    chain: "{{ answer.json.result }}"
    synced: "{{ answer.json.result.blocks == answer.json.result.headers and not answer.json.result.initialblockdownload }}"

- name: Report its progress
  operator_sdk.util.k8s_status:
    api_version: bitcoin.example.com/v1alpha1
    kind: BitcoinNode
    name: "{{ ansible_operator_meta.name }}"
    namespace: "{{ ansible_operator_meta.namespace }}"
    # One expression, because Ansible would turn a number that is rendered alone into text.
    status: "{{ {'blocks': chain.blocks, 'headers': chain.headers, 'synced': synced} }}"
    conditions:
      - type: Ready
        status: "{{ synced }}"
        reason: "{{ 'Synced' if synced else 'CatchingUp' }}"
        message: "{{ chain.blocks }} of {{ chain.headers }} blocks"

- name: Ask again soon
  operator_sdk.util.requeue_after:
    time: "{{ poll_seconds }}s"
  when: not synced
