- hosts: localhost
  gather_facts: false
  tasks:
    - set_fact:
        seen: "{{ seen | default([]) + [word, spaced, number, from_file, data, data is string, flow, exponent] }}"
    - copy:
        content: "{{ seen | to_json }}"
        dest: "{{ out }}"
