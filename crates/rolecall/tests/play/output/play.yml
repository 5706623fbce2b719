# recorded.txt is the standard output of ansible-playbook 2.18 for this file.
- hosts: elsewhere
- name: Every kind of line
  hosts: localhost
  gather_facts: false
  handlers:
    - name: restart
      debug: {msg: restarted}
  tasks:
    - set_fact: {names: [a, b]}
    - name: show {{ names | length }} names
      debug: {var: names}
    - debug: {msg: "{{ item }}"}
      loop: "{{ names }}"
      when: item == 'a'
    - set_fact: {done: true}
      changed_when: true
      notify: restart
    - meta: flush_handlers
    - debug:
      when: false
    - debug:
      no_log: true
    - assert: {that: done}
    - include_tasks: more.yml
      loop: [1]
    - fail:
      retries: 1
      delay: 0
      ignore_errors: true
    - fail: {msg: "no {{ item }}"}
      loop: [x]
      ignore_errors: true
    - assert: {that: not done}
