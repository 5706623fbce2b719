- hosts: localhost
  gather_facts: false
  tasks:
    - debug:
      with_item: [1]
