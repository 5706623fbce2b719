- hosts: localhost
  gather_subset: [min]
  tasks:
    - set_fact: {kept: 1, cacheable: true}
    - set_fact:
        seen: "{{ seen | default([]) + [ansible_facts.kept, ansible_env is defined] }}"
    - meta: clear_facts
    - set_fact:
        seen: "{{ seen | default([]) + [ansible_facts, ansible_env is defined, kept] }}"
    - block:
        - fail:
      always:
        - meta: clear_host_errors
        - set_fact:
            seen: "{{ seen | default([]) + ['always'] }}"
    - set_fact:
        seen: "{{ seen | default([]) + ['same play'] }}"
- hosts: localhost
  gather_facts: false
  tasks:
    - set_fact:
        seen: "{{ seen | default([]) + ['next play'] }}"
    - copy:
        content: "{{ seen | to_json }}"
        dest: "{{ out }}"
