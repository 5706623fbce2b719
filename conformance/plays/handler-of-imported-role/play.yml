- hosts: localhost
  gather_facts: false
  roles: [outer]
  tasks:
    - debug:
      changed_when: true
      notify: restart
  handlers:
    - name: restart
      copy: {content: '"of the play"', dest: "{{ out }}"}
