- hosts: localhost
  gather_facts: false
  tasks:
    - name: gives up, and does not fail
      debug:
      until: false
      retries: 1
      delay: 0
      failed_when: false
      register: once
    - debug:
      until: item == 1
      retries: 1
      delay: 0
      failed_when: false
      loop: [1, 2]
      register: looped
    - set_fact:
        seen: "{{ [once, looped is failed, looped.results | map(attribute='failed')] }}"
    - copy:
        content: "{{ seen | to_json }}"
        dest: "{{ out }}"
