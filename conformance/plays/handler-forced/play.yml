- hosts: localhost
  gather_facts: false
  force_handlers: true
  handlers:
    - name: write
      include_tasks: write.yml
  tasks:
    - {set_fact: {seen: [before]}, changed_when: true, notify: write}
    - fail:
    - set_fact:
        seen: "{{ seen | default([]) + ['after'] }}"
