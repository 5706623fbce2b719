- set_fact:
    seen: "{{ seen | default([]) + ['app', role_name] }}"
