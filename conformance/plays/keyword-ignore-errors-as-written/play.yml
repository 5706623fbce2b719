- hosts: localhost
  gather_facts: false
  tasks:
    - name: the keyword is not templated yet when the condition fails, and any text is true
      debug:
      when: missing
      ignore_errors: "{{ false }}"
    - debug:
      loop: "{{ missing }}"
      ignore_errors: "no"
    - debug:
      ignore_errors: "{{ missing }}"
      register: unreadable
    - block:
        - debug: {msg: "{{ missing }}"}
          ignore_errors: "{{ false }}"
      rescue:
        - set_fact: {seen: "{{ [unreadable is failed, ansible_failed_task.loop] }}"}
    - copy:
        content: "{{ seen | to_json }}"
        dest: "{{ out }}"
