- set_fact:
    seen: "{{ seen | default([]) + ['main', role_name] }}"
