- hosts: localhost
  gather_facts: false
  vars_files: [values.json]
  tasks:
    - set_fact: {seen: "{{ [thousand, data, doubled] }}"}
    - copy:
        content: "{{ seen | to_json }}"
        dest: "{{ out }}"
