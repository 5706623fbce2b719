- hosts: localhost
  gather_facts: false
  vars: {cfg: {size: 3}, size: 3}
  tasks:
    - set_fact:
        spec: {bare: "{{ size }}", nested: "{{ cfg.size }}", filtered: "{{ cfg.size | int }}"}
    - set_fact:
        seen: "{{ seen | default([]) + [spec] }}"
    - copy:
        content: "{{ seen | to_json }}"
        dest: "{{ out }}"
