- hosts: localhost
  gather_facts: false
  ignore_errors: true
  vars:
    varies: [uid, gid, owner, group, exception, size, mode, src, diff, extract_results]
  tasks:
    - command: python3 archives.py "{{ tmp }}"
    - unarchive: {src: "{{ tmp }}/a.tar.gz", dest: "{{ tmp }}/t", remote_src: true, list_files: true}
      register: r_tar
    - unarchive: {src: "{{ tmp }}/a.tar.gz", dest: "{{ tmp }}/t"}
      register: r_tar_again
    - unarchive: {src: "{{ tmp }}/a.zip", dest: "{{ tmp }}/z", list_files: true, exclude: ["*/note"]}
      register: r_zip
    - unarchive: {src: "{{ tmp }}/a.tar.gz", dest: "{{ tmp }}/s", extra_opts: [--strip-components=1], mode: "go-rwx"}
      register: r_stripped
    - unarchive: {src: "{{ tmp }}/a.zip", dest: "{{ tmp }}/z", creates: "{{ tmp }}/z/app"}
      register: r_creates
    - unarchive: {src: "{{ tmp }}/a.zip", dest: "{{ tmp }}/absent"}
      register: r_no_dest
    - unarchive: {src: "{{ tmp }}/absent.zip", dest: "{{ tmp }}/z", remote_src: true}
      register: r_no_source
    - find: {paths: ["{{ tmp }}/t", "{{ tmp }}/z"], recurse: true}
      register: found
    - set_fact: {r_found: "{{ found.files | items2dict(key_name='path', value_name='mode') }}", r_stripped_file: {text: "{{ lookup('file', tmp ~ '/s/note') }}"}}
    - copy:
        dest: "{{ out }}"
        content: >-
          {% set seen = {} %}{% for name in q('varnames', '^r_') | sort %}
          {%- set _ = seen.update({name: lookup('vars', name) | dict2items | rejectattr('key', 'in', varies) | items2dict}) %}
          {%- endfor %}{{ seen | to_json }}
