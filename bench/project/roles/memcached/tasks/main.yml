- name: Run the cache
  kubernetes.core.k8s:
    definition:
      apiVersion: apps/v1
      kind: Deployment
      metadata:
        name: "{{ ansible_operator_meta.name }}"
        namespace: "{{ ansible_operator_meta.namespace }}"
        labels: "{{ memcached_labels }}"
      spec:
        replicas: "{{ size }}"
        selector:
          matchLabels: "{{ memcached_labels }}"
        template:
          metadata:
            labels: "{{ memcached_labels }}"
          spec:
            containers:
              - name: memcached
                image: memcached:1.6-alpine
                args: [--memory-limit=64, --verbose]
                ports:
                  - {name: memcached, containerPort: 11211}

- name: Give it an address
  kubernetes.core.k8s:
    definition:
      apiVersion: v1
      kind: Service
      metadata:
        name: "{{ ansible_operator_meta.name }}"
        namespace: "{{ ansible_operator_meta.namespace }}"
        labels: "{{ memcached_labels }}"
      spec:
        type: "{{ service_type }}"
        selector: "{{ memcached_labels }}"
        ports:
          - {name: memcached, port: "{{ service_port }}", targetPort: 11211}

- name: Look at the cache Pods of the whole namespace
  kubernetes.core.k8s_info:
    kind: Pod
    namespace: "{{ ansible_operator_meta.namespace }}"
    label_selectors: [app=memcached]
  register: pods

- ansible.builtin.set_fact:
    nodes: "{{ pods.resources | selectattr('status.phase', 'eq', 'Running') | map(attribute='spec.nodeName') | sort }}"
- ansible.builtin.debug:
    msg: "Running on {{ nodes }}"

- ansible.builtin.set_fact:
    running: "{{ pods.resources | selectattr('status.phase', 'eq', 'Running') | list | length }}"
- ansible.builtin.debug:
    msg: "{{ running }} are running"

- ansible.builtin.set_fact:
    health: "{% if running | int >= size | int %}Green{% elif running | int > 0 %}Yellow{% else %}Red{% endif %}"
- ansible.builtin.debug:
    msg: "The cache is {{ health }}"

- name: Report its health
  operator_sdk.util.k8s_status:
    api_version: bench.example.com/v1
    kind: Memcached
    name: "{{ ansible_operator_meta.name }}"
    namespace: "{{ ansible_operator_meta.namespace }}"
    force: true
    status:
      state: "{{ health }}"
      pods: "{{ running }}/{{ size }}"
      nodes: "{{ nodes }}"
