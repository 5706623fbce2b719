- set_fact:
    seen: "{{ seen | default([]) + [role_name, ansible_role_name, ansible_collection_name] }}"
- include_role: {name: inner}
- {debug: {}, changed_when: true, notify: "acme.tools.outer : restart"}
