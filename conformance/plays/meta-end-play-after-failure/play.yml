- hosts: localhost
  gather_facts: false
  tasks:
    - block:
        - fail:
      always:
        - meta: end_play
- hosts: localhost
  gather_facts: false
  tasks:
    - set_fact:
        seen: "{{ seen | default([]) + ['next play'] }}"
    - copy:
        content: "{{ seen | to_json }}"
        dest: "{{ out }}"
