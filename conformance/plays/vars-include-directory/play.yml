- hosts: localhost
  gather_facts: false
  vars: {merged: {kept: 1}}
  tasks:
    - {include_vars: {dir: settings, name: all, ignore_unknown_extensions: true}, register: read}
    - set_fact:
        seen: "{{ seen | default([]) + [all, read.ansible_included_var_files] }}"
    - include_vars: {dir: settings, name: top, depth: 1, files_matching: "^[ab]", ignore_files: [b.json]}
    - set_fact:
        seen: "{{ seen | default([]) + [top] }}"
    - {include_vars: {dir: settings}, register: refused, ignore_errors: true}
    - set_fact:
        seen: "{{ seen | default([]) + [refused.message] }}"
    - {include_vars: absent.yml, register: refused, ignore_errors: true}
    - set_fact:
        seen: "{{ seen | default([]) + [refused.failed, refused.ansible_facts] }}"
    - include_vars: {file: merge.yml, hash_behaviour: merge}
    - set_fact:
        seen: "{{ seen | default([]) + [merged] }}"
    - include_vars: "{{ item }}"
      with_first_found: ["{{ unknown }}.yml", absent.yml, found.yml]
    - set_fact:
        seen: "{{ seen | default([]) + [found] }}"
    - copy:
        content: "{{ seen | to_json }}"
        dest: "{{ out }}"
