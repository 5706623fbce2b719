- set_fact:
    seen: "{{ seen | default([]) + [ansible_role_name, ansible_parent_role_names | default('none')] }}"
