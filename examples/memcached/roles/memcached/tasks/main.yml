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
                ports:
                  - name: memcached
                    containerPort: 11211
                readinessProbe:
                  tcpSocket:
                    port: memcached

- name: Give it an address
  kubernetes.core.k8s:
    # Replace the list of ports. The default merge would keep the old port beside a new one.
    merge_type: merge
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
          - name: memcached
            port: "{{ service_port }}"
            targetPort: memcached

- name: Look at its Pods
  kubernetes.core.k8s_info:
    kind: Pod
    namespace: "{{ ansible_operator_meta.namespace }}"
    label_selectors:
      - app.kubernetes.io/name=memcached
      - app.kubernetes.io/instance={{ ansible_operator_meta.name }}
  register: pods

- name: Note the node of each ready Pod
  ansible.builtin.set_fact:
    ready_on: >-
      {{ pods.resources
         | rejectattr('metadata.deletionTimestamp', 'defined')
         | selectattr('status.containerStatuses', 'defined')
         | selectattr('status.containerStatuses.0.ready')
         | map(attribute='spec.nodeName')
         | list }}

- name: Report its health
  operator_sdk.util.k8s_status:
    api_version: cache.example.com/v1alpha1
    kind: Memcached
    name: "{{ ansible_operator_meta.name }}"
    namespace: "{{ ansible_operator_meta.namespace }}"
    replace_lists: true
    status:
      state: "{{ 'Green' if ready_on | length >= size else 'Yellow' if ready_on else 'Red' }}"
      pods: "{{ ready_on | length }}/{{ size }}"
      nodes: "{{ ready_on | unique | sort }}"
