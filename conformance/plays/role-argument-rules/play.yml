- hosts: localhost
  gather_facts: false
  tasks:
    - block:
        - include_role: {name: store}
          vars:
            backend: {kind: s3, bucket: b, path: /p, user: u, other: 1}
      rescue:
        - set_fact: {seen: "{{ ansible_failed_result.argument_errors | map('regex_replace', ' Supported.*') | sort }}"}
    - copy:
        content: "{{ seen | to_json }}"
        dest: "{{ out }}"
