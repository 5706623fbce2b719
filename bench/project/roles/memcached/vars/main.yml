memcached_labels:
  app: memcached
  instance: "{{ ansible_operator_meta.name }}"
