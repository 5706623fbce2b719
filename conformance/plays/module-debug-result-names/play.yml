- hosts: localhost
  gather_facts: false
  vars: {rc: 5, failed: true, stdout: text}
  tasks:
    - debug: {var: "{{ item }}"}
      loop: [rc, failed, stdout]
      register: shown
    - set_fact: {seen: "{{ shown.results }}"}
    - copy:
        content: "{{ seen | to_json }}"
        dest: "{{ out }}"
