- hosts: localhost
  gather_facts: false
  vars:
    settings: {play: 1, deep: {play: 1, list: [1]}}
  roles: [app]
  tasks:
    - set_fact: {settings: {fact: 1}}
    - set_fact: {settings: {second_fact: 1}}
    - include_vars: one.yml
    - include_vars: two.yml
    - set_fact:
        seen: "{{ seen | default([]) + [settings] }}"
    - block:
        - set_fact: {nested: "{{ inner }}"}
          vars: {inner: {task: 1}}
      vars: {inner: {block: 1}}
    - set_fact:
        seen: "{{ seen | default([]) + [nested] }}"
    - copy:
        content: "{{ seen | to_json }}"
        dest: "{{ out }}"
