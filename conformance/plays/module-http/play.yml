- hosts: localhost
  gather_facts: false
  ignore_errors: true
  vars:
    varies: [uid, gid, owner, group, exception, date, server, elapsed, src]
  tasks:
    - shell: python3 server.py "{{ tmp }}/port" > /dev/null 2>&1 &
    - wait_for: {path: "{{ tmp }}/port", search_regex: "\n"}
    - set_fact: {port: "{{ lookup('file', tmp ~ '/port') }}"}
    - set_fact: {base: "http://127.0.0.1:{{ port }}"}
    - wait_for: {port: "{{ port }}"}
    - uri: {url: "{{ base }}/echo?q=1", headers: {X-Number: 5}}
      register: r_get
    - uri: {url: "{{ base }}/echo", method: post, body: {a: [1, é]}, body_format: json}
      register: r_json
    - uri: {url: "{{ base }}/echo", method: PUT, body_format: json}
      register: r_json_null
    - uri: {url: "{{ base }}/echo", method: POST, body: {a: [1, 2], b: "x y&~*"}, body_format: form-urlencoded}
      register: r_form
    - uri: {url: "{{ base }}/echo", method: POST, src: body.txt}
      register: r_from_file
    - uri: {url: "{{ base }}/text", return_content: true}
      register: r_text
    - uri: {url: "{{ base }}/gzip", return_content: true}
      register: r_gzip
    - uri: {url: "{{ base }}/absent", return_content: true}
      register: r_not_found
    - uri: {url: "{{ base }}/absent", status_code: [200, "404"]}
      register: r_expected
    - uri: {url: "{{ base }}/redirect"}
      register: r_redirect
    - uri: {url: "{{ base }}/redirect", method: POST, body: x}
      register: r_redirect_post
    - uri: {url: "{{ base }}/redirect", method: POST, body: x, follow_redirects: all}
      register: r_redirect_all
    - uri: {url: "{{ base }}/private"}
      register: r_no_login
    - uri: {url: "{{ base }}/private", user: ann, password: sesame-1}
      register: r_asked_login
    - uri: {url: "{{ base }}/echo", user: ann, password: sesame-1, force_basic_auth: true}
      register: r_forced_login
    - uri: {url: "{{ base }}/digest", user: ann, password: sesame-1}
      register: r_digest_login
    - uri: {url: "{{ base }}/text", dest: "{{ tmp }}/saved", mode: "0600"}
      register: r_saved
    - get_url: {url: "{{ base }}/text", dest: "{{ tmp }}"}
      register: r_download
    - get_url: {url: "{{ base }}/text", dest: "{{ tmp }}/text"}
      register: r_download_again
    - get_url: {url: "{{ base }}/text", dest: "{{ tmp }}/text", checksum: "md5:b1946ac92492d2347c6235b4d2611184"}
      register: r_download_known
    - get_url: {url: "{{ base }}/absent", dest: "{{ tmp }}/absent"}
      register: r_download_missing
    - set_fact: {r_lookup: {lines: "{{ query('url', base ~ '/text') }}"}}
    - uri: {url: "{{ base }}/quit"}
    - copy:
        dest: "{{ out }}"
        content: >-
          {% set seen = {} %}{% for name in q('varnames', '^r_') | sort %}
          {%- set _ = seen.update({name: lookup('vars', name) | dict2items | rejectattr('key', 'in', varies) | items2dict}) %}
          {%- endfor %}{{ seen | to_json | replace(base, 'BASE') }}
