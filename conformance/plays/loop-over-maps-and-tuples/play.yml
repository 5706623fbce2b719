- hosts: localhost
  gather_facts: false
  vars:
    counts: {b: 2, a: 1}
    teams: {red: {members: [x, y]}}
  tasks:
    - set_fact: {seen: "{{ seen | default([]) + [item] }}"}
      with_items: "{{ counts }}"
    - set_fact: {seen: "{{ seen + [item] }}"}
      with_nested: [[1], "{{ counts }}"]
    - set_fact: {seen: "{{ seen + [item] }}"}
      with_together: [[1], "{{ counts }}"]
    - set_fact: {seen: "{{ seen + [item] }}"}
      with_subelements: ["{{ teams }}", members]
    - set_fact: {seen: "{{ seen + [item] }}"}
      with_flattened: [1, null, [2, [3]]]
    - name: a tuple in a variable is read as a list
      set_fact: {seen: "{{ seen + ['as text: ' ~ item, item + [0]] }}"}
      loop: "{{ counts | dictsort }}"
    - set_fact: {pairs: "{{ ['a'] | zip([1]) }}"}
    - set_fact: {seen: "{{ seen + [pairs | string, lazy | string] }}"}
      vars: {lazy: "{{ ['a'] | zip([1]) }}"}
    - copy:
        content: "{{ seen | to_json }}"
        dest: "{{ out }}"
